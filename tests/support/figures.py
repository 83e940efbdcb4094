"""Reads a built figure as its reader sees it."""

import csv
import html
import io
import re

_BASELINE_PX = 4
# Past 16 streams, throughput collapses while the wait goes on growing.
SWEEP = """
    engine,concurrency,speed [tok/s],wait [ms],queue [ms]
    a,1,100,21.5,0
    a,4,380,42.5,3
    a,16,900,110.5,30
    a,64,600,950.5,700
    b,1,90,31.5,1
    b,4,300,62.5,
    b,16,700,210.5,80
    b,64,450,1500.5,1100
    """


def with_sweeps(project):
    project.write("data/t/tables/sweep.csv", SWEEP)
    project.write("data/slow/tables/sweep.csv", "engine,concurrency,wait [s],queue [MB]\nc,1,2.5,7\n")
    return project


def figures(project, page="index.html"):
    blocks = re.findall(r"<figure.*?</figure>", project.html(page), re.DOTALL)
    return [Figure(project, block) for block in blocks if "<svg" in block]


def _text(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup)).strip()


class Figure:
    def __init__(self, project, markup):
        self.project = project
        self.markup = markup
        self.drawing = re.search(r"<svg.*?</svg>", markup, re.DOTALL)[0]
        self.title = _text(re.search(r"<figcaption>(.*?)</figcaption>", markup)[1])
        self.words = [_text(text) for text in re.findall(r"<text.*?</text>", self.drawing)]
        self.legend = [_text(item) for item in re.findall(r"<li.*?</li>", markup)]
        self.foot = " ".join(map(_text, re.findall(r"<p .*?</p>", markup.partition("<details")[0])))

    @property
    def csv(self):
        path = re.search(r'href="([^"]+\.csv)"', self.markup)[1]
        return list(csv.reader(io.StringIO((self.project.site / path.lstrip("./")).read_text())))

    @property
    def lines(self):
        """The corners of each line, in pixels from the top left."""
        lines = []
        for path in re.findall(r'<path d="(M[-\d.,L]+)Z?" stroke=', self.drawing):
            lines.append([tuple(map(float, corner.split(","))) for corner in path[1:].split("L")])
        return lines

    def in_order(self, words):
        """Those of these words that are in the drawing, from left to right and then from the top down."""
        places = {}
        for x, y, word in re.findall(
            r"<text[^>]*translate\(([-\d.]+),([-\d.]+)\)[^>]*>([^<]*)<", self.drawing
        ):
            if word in words:
                places.setdefault(word, (float(x), float(y)))
        return sorted(places, key=places.get)

    def height_of(self, word):
        """Of a label on the y axis, in pixels from the top."""
        baseline = re.search(rf"translate\([-\d.]+,([-\d.]+)\)[^>]*>{re.escape(word)}<", self.drawing)[1]
        return float(baseline) - _BASELINE_PX

    @property
    def points(self):
        """The name and the place of each dot, in pixels from the top left of its panel."""
        dots = re.findall(
            r'<path data-trail="\w+" transform="translate\(([-\d.]+),([-\d.]+)\)"([^>]*)><title>(.*?) · ',
            self.drawing,
        )
        return {
            html.unescape(title): (float(x), float(y))
            for x, y, rest, title in dots
            if "transparent" not in rest
        }

    @property
    def labels(self):
        """The words that open a trail, each with its tooltip up to the value."""
        labels = []
        for link in re.findall(r'<a class="bt-label".*?</a>', self.drawing):
            words = _text(re.search(r"<text.*?</text>", link)[0])
            labels.append((words, html.unescape(re.search(r"<title>(.*?) · ", link)[1])))
        return labels

    @property
    def description(self):
        return html.unescape(re.search(r'aria-label="([^"]*)"', self.drawing)[1])

    @property
    def rows(self):
        """Of its table, below the headings."""
        rows = re.findall(r"<tr.*?</tr>", self.markup, re.DOTALL)[1:]
        return [[_text(cell) for cell in re.findall(r"<t[dh].*?</t[dh]>", row, re.DOTALL)] for row in rows]

    def column(self, heading):
        """Of its CSV file."""
        headings, *rows = self.csv
        return [row[headings.index(heading)] for row in rows]
