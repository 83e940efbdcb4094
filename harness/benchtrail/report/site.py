"""One build of a site, step by step, whichever generator turns its Markdown into pages."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from markupsafe import Markup

from benchtrail.analysis.formula import sources
from benchtrail.errors import Problems, UserError
from benchtrail.report import (
    checksums,
    links,
    number_check,
    origins,
    panel,
    run_helper,
    run_index,
    run_pages,
    trail,
    trail_page,
)
from benchtrail.report.cache import Cache
from benchtrail.report.expand import expand
from benchtrail.report.explain import Step, StoreEvaluator, explain
from benchtrail.report.finish import finish
from benchtrail.report.numerals import Scanner
from benchtrail.report.page import Page
from benchtrail.runs import Store
from benchtrail.runs.stored import StoredRun
from benchtrail.runs.study import Study

ASSETS = Path(__file__).parent / "assets"
PUBLISHED_ASSETS = "assets/benchtrail"
STYLESHEET = f"{PUBLISHED_ASSETS}/benchtrail.css"
SCRIPT = f"{PUBLISHED_ASSETS}/benchtrail.js"

Frame = Callable[[str, str, str], str]
"""Puts the site's header and navigation around a generated page, given its file, title and content."""


@dataclass
class Site:
    store: Store
    names: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """Patterns of pages that the number check passes over."""
    colors: Mapping[str, int] = field(default_factory=dict)
    cache: Cache = field(default_factory=Cache)
    own_code: str = ""
    """The hash of the Python that the project brings, such as its main.py, if it brings any."""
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
        """The content of a page, but for what it has deferred. `name` is its path within the docs folder."""
        html, prose = finish(page, html)
        if meta.get("number_check", not any(fnmatch(name, pattern) for pattern in self.unchecked)):
            page.typed.append((str(meta.get("title", "")), f"{page.source}:1"))
            self._problems.extend(number_check.check(page, prose, self._scanner))
        shown = page.shown_in(html)
        page.traced = {key: traced for key, traced in page.traced.items() if key[0] in shown}
        self.titles[page.file] = title
        if page.traced:
            before, closing, after = html.partition("</h1>")
            legend = str(origins.legend(page))
            at_top = closing and meta.get("legend") != "bottom"
            html = before + closing + legend + after if at_top else html + legend
        return html + _closing(page)

    def run_index(self, file: str) -> str:
        return run_index.page_html(Page(self, links.RUN_INDEX, file, file))

    def write_trails(self, frame: Frame) -> None:
        """Needs no finished figure, so it can fill the time in which they are drawn."""
        evaluator = StoreEvaluator(self.store)
        for page in self.pages.values():
            if page.traced:
                title = self.titles[page.file]
                key = self.cache.key("trail", title, self.own_code, _shown(page), self._data_behind(page))
                if (made := self.cache.get(key)) is None:
                    steps = _steps(page, evaluator)
                    made = [trail_page.page_html(page, title, steps), panel.document(page, steps)]
                    self.cache.put(key, made)
                self.extra_files[page.trail] = frame(page.trail, f"Trail: {title}", str(made[0])).encode()
                self.extra_files[links.panel_data(page.file)] = made[1].encode()

    def write(self, folder: Path, frame: Frame) -> None:
        """Adds everything that was not written in Markdown: trails, run pages, raw files and assets."""
        keys = (self._run_key(study, run) for study in self.store.studies() for run in study.stored)
        to_make = (
            sum(not self.cache.has(key) for key in keys) if self.cache.folder and not self.own_code else 0
        )
        with run_helper.helping(self.store.folder, self.cache.folder or Path(), to_make):
            trail.write(folder, self._write_pages(folder, frame))
        if any(page.traced for page in self.pages.values()) or any(s.stored for s in self.store.studies()):
            root = Page(self, "", "index.html", "")
            _write(folder / panel.RUNTIME, panel.runtime(root).encode())
        _write(folder / STYLESHEET, b"\n".join(path.read_bytes() for path in sorted(ASSETS.glob("*.css"))))
        _write(folder / SCRIPT, b"\n".join(path.read_bytes() for path in sorted(ASSETS.glob("*.js"))))
        for path in ASSETS.glob("*.mjs"):
            _write(folder / PUBLISHED_ASSETS / path.name, path.read_bytes())
        for name, data in self.extra_files.items():
            _write(folder / name, data)
        for study in self.store.studies():
            for name in study.hashes:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.store.file(name), folder / name)

    def seal(self, folder: Path, foreign: set[str]) -> None:
        """The last step, once nothing more will change the site. No build wrote the `foreign` files."""
        checksums.write(folder, set(checksums.files_in(folder)) - foreign)
        self.cache.prune()

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner([*self.names, *number_check.names_in(self.store)])

    def _data_behind(self, page: Page) -> object:
        """The files that a page's values read, and what the site says of them that is not in them."""
        paths = dict.fromkeys(
            path for traced in page.traced.values() for path in sources(traced.value.formula)
        )
        studies = map(self.store.study, dict.fromkeys(path.split("/")[1] for path in paths))
        context = [(s.title, repr(s.source), [run.id for run in s.stored if run.superseded]) for s in studies]
        return self.store.hashes(paths), context

    def _write_pages(self, folder: Path, frame: Frame) -> Iterator[str]:
        """Gives the entries of the trail as it goes, so that those of many runs are never held at once."""
        for page in self.pages.values():
            if page.traced:
                yield from trail.entries(page, (folder / page.file).read_text(encoding="utf-8"))
        for study in self.store.studies():
            for run in study.stored:
                file = links.source_page(run.path)
                made = self.run_page(study, run)
                _write(folder / file, frame(file, run_pages.run_title(run), made["html"]).encode())
                _write(folder / links.panel_data(file), made["panel"].encode())
                yield from made["entries"]
            for table in study.tables:
                file = links.source_page(table.path)
                html = run_pages.table_html(Page(self, file, file, file), study, table)
                _write(folder / file, frame(file, table.path.rpartition("/")[2], str(html)).encode())

    def _run_key(self, study: Study, run: StoredRun) -> str:
        return self.cache.key("run", run.hashes, run.status, run.superseded, study.title, self.own_code)

    def run_page(self, study: Study, run: StoredRun) -> dict[str, Any]:
        """From the cache where it can be, so that a build parses only the runs that its pages use."""
        key, file = self._run_key(study, run), links.source_page(run.path)
        made: dict[str, Any] | None = self.cache.get(key)
        if made is None:
            page = Page(self, file, file, file)
            html = page.complete(run_pages.run_html(page, study, run)) + _closing(page)
            data = panel.document(page, _steps(page, StoreEvaluator(self.store)))
            made = {"html": html, "panel": data, "entries": list(trail.entries(page, html))}
            self.cache.put(key, made)
        run.release()
        return made


def _steps(page: Page, evaluator: StoreEvaluator) -> dict[str, Step]:
    steps: dict[str, Step] = {}
    for (trail_id, _), traced in page.traced.items():
        if trail_id not in steps:
            steps[trail_id] = explain(traced.value.formula, evaluator, traced.value)
    return steps


def _shown(page: Page) -> object:
    """A page's values as they are shown, and the blocks that they stand in."""
    blocks = [
        (fragment.html, fragment.block, list(page.shown_in(fragment.html)))
        for fragment in page.fragments.values()
    ]
    return page.file, blocks, [traced.encoded for traced in page.traced.values()]


def _closing(page: Page) -> str:
    pointer = Markup('<span hidden data-panel="{}"></span>').format(page.href(links.panel_data(page.file)))
    return (str(pointer) if page.traced else "") + "".join(page.head)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
