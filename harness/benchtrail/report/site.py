"""One build of a site, step by step, whichever generator turns its Markdown into pages."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from markupsafe import Markup

from benchtrail.analysis.evaluate import Evaluator
from benchtrail.errors import Problems, UserError
from benchtrail.report import links, number_check, origins, run_pages, trail
from benchtrail.report.expand import expand
from benchtrail.report.finish import finish
from benchtrail.report.numerals import Scanner
from benchtrail.report.page import Page
from benchtrail.runs import Store

ASSETS = Path(__file__).parent / "assets"
STYLESHEET = "assets/benchtrail/benchtrail.css"

Frame = Callable[[str, str, str], str]
"""Puts the site's header and navigation around a generated page, given its file, title and content."""


@dataclass
class Site:
    store: Store
    names: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """Patterns of pages that the number check passes over."""
    colors: Mapping[str, int] = field(default_factory=dict)
    pages: dict[str, Page] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    extra_files: dict[str, bytes] = field(default_factory=dict)
    """Files that macros publish, by their path in the site."""
    notices: dict[str, str] = field(default_factory=dict)
    """What the author should know of a build that passes, by topic, so that each is said once."""
    _problems: list[UserError] = field(default_factory=list)

    def report(self, error: UserError) -> None:
        self._problems.extend(error.errors if isinstance(error, Problems) else [error])

    def problems(self) -> list[UserError]:
        """Everything that stops the build: the data's faults first, then each page's by line."""

        def position(error: UserError) -> tuple[str, int]:
            file, _, line = error.where.partition(":")
            return file, int(line) if line.isdecimal() else 0

        in_data = [problem for study in self.store.studies() for problem in study.problems]
        return [*in_data, *sorted(self._problems, key=position)]

    def begin_page(self, source: str, file: str, markdown: str, lines_before: int) -> Page:
        self.pages[file] = page = Page(self, source, file, links.trail_page(file))
        page.texts[source] = (markdown, lines_before)
        return page

    def expand(
        self, page: Page, includes: Path, variables: Mapping[str, Any], filters: Mapping[str, Any]
    ) -> str:
        return expand(page, page.texts[page.source][0], includes, variables, filters)

    def finish_page(self, page: Page, name: str, html: str, title: str, meta: Mapping[str, Any]) -> str:
        """The final content of a page. `name` is its path within the docs folder."""
        html, prose = finish(page, html)
        if meta.get("number_check", not any(fnmatch(name, pattern) for pattern in self.unchecked)):
            page.typed.append((str(meta.get("title", "")), f"{page.source}:1"))
            self._problems.extend(number_check.check(page, prose, self._scanner))
        shown = set(re.findall(r'data-trail="(\w+)"', html))
        page.traced = {key: traced for key, traced in page.traced.items() if key[0] in shown}
        self.titles[page.file] = title
        if page.traced:
            before, closing, after = html.partition("</h1>")
            legend = str(origins.legend(page))
            at_top = closing and meta.get("legend") != "bottom"
            html = before + closing + legend + after if at_top else html + legend
        return html + "".join(page.head)

    def run_index(self, file: str) -> str:
        return run_pages.index_html(Page(self, links.RUN_INDEX, file, file))

    def write(self, folder: Path, frame: Frame) -> None:
        """Adds everything that was not written in Markdown: trails, run pages, raw files and styles."""
        encoded = [entry for page in self.pages.values() for entry in trail.entries(page)]
        for page, title, content in self._generated_pages():
            _write(folder / page.file, frame(page.file, title, str(content) + "".join(page.head)).encode())
            encoded.extend(trail.entries(page))
        _write(folder / "trail.json", trail.document(encoded))
        _write(folder / STYLESHEET, b"\n".join(path.read_bytes() for path in sorted(ASSETS.glob("*.css"))))
        for path, data in self.extra_files.items():
            _write(folder / path, data)
        for study in self.store.studies():
            for path in study.hashes:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self._data_file(path), folder / path)

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner([*self.names, *number_check.names_in(self.store)])

    def _data_file(self, path: str) -> Path:
        return self.store.folder / path.removeprefix("data/")

    def _generated_pages(self) -> Iterator[tuple[Page, str, Markup]]:
        def blank(file: str) -> Page:
            return Page(self, file, file, file)

        for page in self.pages.values():
            if page.traced:
                evaluator = Evaluator(lambda path: self._data_file(path).read_bytes())
                title = self.titles[page.file]
                yield blank(page.trail), f"Trail: {title}", trail.page_html(page, title, evaluator)
        for study in self.store.studies():
            for run in study.stored:
                page = blank(links.source_page(run.path))
                yield page, run_pages.run_title(run), run_pages.run_html(page, study, run)
                run.release()
            for table in study.tables:
                page = blank(links.source_page(table.path))
                yield page, table.path.rpartition("/")[2], run_pages.table_html(page, study, table)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
