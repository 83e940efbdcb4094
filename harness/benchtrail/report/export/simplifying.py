"""Rewrites what Markdown has no form for, such as cards and underlines, as elements that it has."""

from __future__ import annotations

from collections import Counter

from bs4 import Tag

from benchtrail.analysis.records.provenance import origin_word
from benchtrail.analysis.values.value import ASSUMES
from benchtrail.report.authoring import origins
from benchtrail.report.export.article import Article, origin_legend


def simplify(article: Article) -> None:
    _figures_as_images(article)
    _origins_in_words(article)
    _assumptions_in_words(article)
    _cards_as_lists(article)
    _asides_as_quotes(article)
    _titles_in_bold(article)
    _words_apart(article)
    for element in article.content.select("svg, [hidden], .footnote-backref"):
        element.extract()


def _figures_as_images(article: Article) -> None:
    """The picture has the title, the legend, the notes and the source in it."""
    for figure in article.content.select("figure.bt-figure"):
        picture = figure.select_one('a[download][href$=".png"]')
        drawing = figure.select_one("svg[aria-label]")
        numbers = figure.select_one('a[download][href$=".csv"]')
        assert picture and drawing and numbers
        image = article.new("img", src=str(picture["href"]), alt=str(drawing["aria-label"]))
        numbers.string = "Values as CSV"
        foot = article.new("p", numbers.extract())
        if point := figure.select_one("a[href]:has([data-trail])"):
            foot.extend([" · ", article.new("a", "Their trails", href=str(point["href"]))])
        figure.replace_with(article.new("p", image), foot)


def _origins_in_words(article: Article) -> None:
    """The legend names one origin, and a number of any other is followed by its own."""
    legend = origin_legend(article)
    numbers = article.content.select("a.bt-value[data-origin]")
    counts = Counter(str(number["data-origin"]) for number in numbers)
    if not legend:
        return
    if not counts:
        legend.decompose()
        return
    usual = "measured" if "measured" in counts else max(counts, key=lambda origin: counts[origin])
    for number in numbers:
        origin = str(number["data-origin"])
        if origin != usual and not _table_says(number, origin):
            with_its_unit = number.parent if number.find_parent(class_="bt-headline") else None
            (with_its_unit or number).insert_after(f" ({origin_word(origin)})")
    unless = ", unless they are marked otherwise" if len(counts) > 1 else ""
    linked = " Each links to its trail." if article.url else ""
    legend.string = f"Numbers are {origins.MEANING[usual]}{unless}.{linked}"


def _table_says(number: Tag, origin: str) -> bool:
    """Whether the number is in a table whose foot names this origin alone."""
    block = number.find_parent("figure")
    return block is not None and [tag["data-origin"] for tag in block.select(".bt-origin")] == [origin]


def _assumptions_in_words(article: Article) -> None:
    """On the site, a number in prose names them in its tooltip. A table has them under it already."""
    said: set[str] = set()
    for block in article.content.select(".bt-headline, p:not(figure p, .bt-headline p), li:not(:has(p))"):
        tooltips = [str(number["title"]) for number in block.select("a.bt-value[title]")]
        parts = dict.fromkeys(part for tooltip in tooltips for part in tooltip.split(" · "))
        assumptions = [part for part in parts if part.startswith(ASSUMES) and part not in said]
        said.update(assumptions)
        if assumptions and block.name == "div":
            block.insert_after(article.new("p", article.new("em", " ".join(assumptions))))
        elif assumptions:
            block.extend([" ", article.new("em", " ".join(assumptions))])


def _cards_as_lists(article: Article) -> None:
    for headline in article.content.select(".bt-headline"):
        headline.name = "ul"
        for card in headline.select(":scope > p"):
            card.name = "li"


def _asides_as_quotes(article: Article) -> None:
    for aside in article.content.select(".admonition, .bt-legend, aside"):
        aside.name = "blockquote"


def _titles_in_bold(article: Article) -> None:
    for title in article.content.select("figcaption, summary, dt, .admonition-title"):
        title.name = "strong"
        title.wrap(article.new("p"))
    for definition in article.content.select("dd, details"):
        definition.name = "div"
    for tabs in article.content.select(".tabbed-set"):
        labels = tabs.select(":scope > .tabbed-labels > label")
        for label, tab in zip(labels, tabs.select(":scope > .tabbed-content > .tabbed-block"), strict=False):
            label.name = "strong"
            tab.insert(0, article.new("p", label.extract()))


def _words_apart(article: Article) -> None:
    """On the site, a margin or a line of its own sets these apart from their neighbours."""
    for mark in article.content.select(".bt-again"):
        mark.replace_with(str(mark["data-sign"]))
    for mark in article.content.select(".bt-mark[data-sign]"):
        mark.insert(0, f"{mark['data-sign']} ")
    for element in article.content.select("th .bt-unit, td small, .bt-mark"):
        if not element.get_text().startswith("("):
            element.insert(0, " (")
            element.append(")")
    for element in article.content.select(".bt-change, samp"):
        element.insert_before(" ")
    for tag in article.content.select(".bt-origin"):
        tag.string = f"{tag.get_text().capitalize()}."
        tag.name = "em"
