"""One build of a site. A generator such as MkDocs calls these steps in the order in which they stand here."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from benchtrail import doubts
from benchtrail.analysis.records import paths
from benchtrail.analysis.values.formula import sources
from benchtrail.errors import UserError
from benchtrail.report.authoring import freezing, origins
from benchtrail.report.authoring.context import Address, Context
from benchtrail.report.authoring.expand import expand
from benchtrail.report.authoring.finish import finish
from benchtrail.report.authoring.number_check import check, front_matter
from benchtrail.report.authoring.number_check.names import Names, names_in
from benchtrail.report.authoring.page import MarkdownFile, Page
from benchtrail.report.authoring.placeholders import TypedText
from benchtrail.report.files.cache import Cache
from benchtrail.report.files.output import Output, in_page_order
from benchtrail.report.macros import registry
from benchtrail.report.pages import panel, run_comparison, run_index, run_page, trail_page
from benchtrail.report.repetition import tables as repetition_tables
from benchtrail.report.site import assets, link_preview
from benchtrail.report.site import sources as publishing
from benchtrail.report.site.run_pages import RunPages
from benchtrail.report.trail import checksums, links, trail_file
from benchtrail.report.trail.explain import StoreEvaluator, explain_all
from benchtrail.report.trail.page_trail import PageTrail
from benchtrail.runs import Store
from benchtrail.runs.disk import machines

Frame = Callable[[str, str, str], str]
"""Puts the site's header and navigation around a generated page, given its file, title and content."""


@dataclass
class Site:
    store: Store
    names: list[str]
    """Phrases that may hold numerals."""
    unchecked: list[str]
    """Patterns of pages that the number check passes over."""
    colors: Mapping[str, int]
    cache: Cache
    own_code: str
    """The hash of the Python that the project brings, such as its main.py, if it brings any."""
    publishes_sources: bool
    output: Output = field(default_factory=Output)
    pages: dict[str, Page] = field(default_factory=dict)
    """The author's, by their HTML file."""
    _trail_pages: dict[str, str] = field(default_factory=dict)

    def check_settings(self, texts: list[TypedText]) -> None:
        """`texts` are the words of the site's settings that readers see, such as its description."""
        with doubts.heard_by(doubts.ignore):
            check.check_settings(texts, self._names, self.output)

    def begin_page(self, source: MarkdownFile, file: str, meta: Mapping[str, Any], address: Address) -> Page:
        trail = PageTrail(file, explained_in=links.trail_page(file))
        context = Context(self.store, trail, self.output, self.cache, self.colors, address)
        self.pages[file] = Page(source, context)
        freezing.freeze(self.pages[file], meta)
        return self.pages[file]

    def expand(
        self, page: Page, includes: Path, variables: Mapping[str, Any], filters: Mapping[str, Any]
    ) -> str:
        """`variables` and `filters` are the project's own."""
        return expand(page, includes, registry.with_macros(variables, page.context), filters)

    def finish_page(self, page: Page, name: str, html: str, meta: Mapping[str, Any]) -> str:
        """The content of a page, but for what it has deferred. `name` is its path within the docs folder."""
        context = page.context
        trail = context.trail
        finished = finish(context, html)
        html = finished.html
        is_exempt = any(fnmatch(name, pattern) for pattern in self.unchecked)
        if front_matter.is_checked(page, meta, default=not is_exempt):
            check.check_page(page, finished, meta, self._names)

        in_page = context.placeholders.shown_in(html)
        trail.shown = {key: shown for key, shown in trail.shown.items() if shown.value.id in in_page}
        page.description = str(meta.get("description") or link_preview.summary(context, html))
        repeated = repetition_tables.of_page(context)
        if repeated:
            html += f'<h2 id="repetitions">On other machines</h2>{repeated.html}'
        if trail.shown:
            tallies = [(each.machine, each.counts) for each in repeated.tallies] if repeated else []
            html = _with_legend(
                html, str(origins.legend(context, tallies)), at_top=meta.get("legend") != "bottom"
            )
        if context.let_through:
            html += str(trail_page.link_to_let_through(context))
        html += panel.pointer(trail) + "".join(context.scripts)
        if name == links.RUN_INDEX:
            html += str(run_index.page_html(replace(context, store=self.store)))
        return html

    def problems(self) -> list[UserError]:
        """Everything that stops the build: the data's faults first, then each page's by line."""
        in_data = [problem for study in self.store.studies() for problem in study.problems]
        return [*in_data, *in_page_order(self.output.problems)]

    def draw_figures(self) -> None:
        """For a build that has failed already: a figure that cannot be drawn belongs in the same list."""
        for page in self.pages.values():
            placeholders = page.context.placeholders
            for fragment in placeholders.fragments.values():
                placeholders.complete(fragment.html)

    def explain_values(self) -> None:
        """Needs no finished figure, so it can fill the time in which they are drawn."""
        evaluator = StoreEvaluator(self.store)
        for file, page in self._traced_pages().items():
            html, panel_data = self._explained(page, evaluator)
            self._trail_pages[file] = html
            if page.context.trail.shown:
                self.output.files[links.panel_data(file)] = panel_data.encode()

    def complete_page(self, file: str, html: str) -> str:
        """`html` is the whole page, as the theme made it. What its macros deferred goes in."""
        page = self.pages[file]
        return link_preview.added_to(page.context.placeholders.complete(html), page)

    def write(self, folder: Path, frame: Frame) -> None:
        """Adds everything that was not written in Markdown: trails, run pages, raw files and assets."""
        run_pages = RunPages(self.store, self.cache, self.own_code)
        with run_pages.workers():
            trail_file.write(folder, self._write_pages(folder, frame, run_pages), self._let_through())
        if run_pages.runs or any(page.context.trail.shown for page in self.pages.values()):
            self.output.files[panel.RUNTIME] = panel.runtime(self.output).encode()
        if self.publishes_sources:
            publishing.add_studies(self.store, self.output)
            publishing.add_pages((page for page in self.pages.values() if not page.is_generated), self.output)
        for name, data in (assets.files() | self.output.files).items():
            _write(folder / name, data)
        for name, wait_for_content in self.output.pending.items():
            _write(folder / name, wait_for_content())
        for study in self.store.studies():
            for name in study.hashes:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.store.file(name), folder / name)

    def seal(self, folder: Path, foreign: set[str]) -> None:
        """The last step, once nothing more will change the site. No build wrote the `foreign` files."""
        checksums.write(folder, set(checksums.files_in(folder)) - foreign)
        self.cache.prune()

    @cached_property
    def _names(self) -> Names:
        return Names([*self.names, *names_in(self.store)])

    def _traced_pages(self) -> dict[str, Page]:
        """Those that have a trail page."""
        return {
            file: page
            for file, page in self.pages.items()
            if page.context.trail.shown or page.context.let_through
        }

    def _let_through(self) -> list[dict[str, str]]:
        listed = []
        for file, page in self.pages.items():
            listed += [{"page": file, **asdict(words)} for words in page.context.let_through]
        return listed

    def _explained(self, page: Page, evaluator: StoreEvaluator) -> tuple[str, str]:
        """The HTML of its trail page, and the data of its panel."""
        context = page.context
        key = self.cache.key("trail", page.title, self.own_code, _shown(context), self._data_behind(context))
        if cached := self.cache.get(key):
            html, panel_data = cached
            return html, panel_data
        steps = explain_all(context.trail.values, evaluator)
        html = str(trail_page.page_html(context, page.title, steps))
        panel_data = panel.document(context, steps)
        self.cache.put(key, [html, panel_data])
        return html, panel_data

    def _data_behind(self, context: Context) -> object:
        """The files that a page's values read, and what the site says of them that is not in them."""
        read = dict.fromkeys(path for value in context.trail.values for path in sources(value.formula))
        about_studies = []
        for study in dict.fromkeys(map(self.store.study_of, read)):
            superseded = [run.id for run in study.stored if run.superseded]
            about_studies.append(
                (study.title, repr(study.source), superseded, machines.names_of(study.stored))
            )
        return self.store.hashes(read), about_studies

    def _write_pages(self, folder: Path, frame: Frame, run_pages: RunPages) -> Iterator[str]:
        """Gives the entries of the trail as it goes, so that those of many runs are never held at once."""

        def write_framed(file: str, title: str, html: str) -> None:
            _write(folder / file, frame(file, title, html).encode())

        for file, page in self._traced_pages().items():
            write_framed(links.trail_page(file), f"Trail: {page.title}", self._trail_pages[file])
            html = (folder / file).read_text(encoding="utf-8")
            yield from trail_file.entries(page.context.trail, html, self.store)
        if run_pages.runs:
            write_framed(run_comparison.FILE, run_comparison.TITLE, str(run_comparison.page_html()))
        for study in self.store.studies():
            for run in study.stored:
                file = links.source_page(run.path)
                page_of_run = run_pages.page_of(run)
                write_framed(file, run.title, page_of_run.html)
                _write(folder / links.panel_data(file), page_of_run.panel.encode())
                _write(folder / links.row_columns(run.path), page_of_run.row_columns.encode())
                yield from page_of_run.entries
            for table in study.tables:
                file = links.source_page(table.path)
                html = str(run_page.table_html(Context(self.store, PageTrail(file)), study, table))
                write_framed(file, paths.source(table.path).name, html)


def _with_legend(html: str, legend: str, *, at_top: bool) -> str:
    before, closing, after = html.partition("</h1>")
    if closing and at_top:
        return before + closing + legend + after
    return html + legend


def _shown(context: Context) -> object:
    """A page's values as they are shown, the blocks that they stand in, and the words that it let through."""
    placeholders = context.placeholders
    blocks = []
    for fragment in placeholders.fragments.values():
        ids = list(placeholders.shown_in(fragment.html))
        blocks.append((fragment.html, fragment.tabular, ids))
    return (
        blocks,
        [shown.encoded_entry for shown in context.trail.shown.values()],
        list(map(asdict, context.let_through)),
    )


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
