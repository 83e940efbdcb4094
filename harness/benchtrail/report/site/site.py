"""One build of a site. A generator such as MkDocs calls these steps in the order in which they stand here."""

from __future__ import annotations

import gzip
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatch
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from benchtrail import doubts
from benchtrail.analysis.records import paths
from benchtrail.errors import UserError
from benchtrail.report.authoring import freezing
from benchtrail.report.authoring.context import Address, Context
from benchtrail.report.authoring.expand import expand
from benchtrail.report.authoring.number_check import check
from benchtrail.report.authoring.number_check.names import Names, names_in
from benchtrail.report.authoring.page import MarkdownFile, Page
from benchtrail.report.authoring.placeholders import TypedText
from benchtrail.report.files.cache import Cache
from benchtrail.report.files.last_site import LastSite
from benchtrail.report.files.output import Output, in_page_order
from benchtrail.report.macros import registry
from benchtrail.report.pages import panel, run_comparison, run_index
from benchtrail.report.site import assets, explaining, link_preview
from benchtrail.report.site import sources as publishing
from benchtrail.report.site.page_build import PageBuild
from benchtrail.report.site.page_content import content_of
from benchtrail.report.site.reuse import PageReuse
from benchtrail.report.site.run_pages import RunPages
from benchtrail.report.trail import checksums, links, trail_file
from benchtrail.report.trail.explain import StoreEvaluator
from benchtrail.report.trail.page_trail import PageTrail
from benchtrail.runs import Store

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
    _builds: dict[str, PageBuild] = field(default_factory=dict)
    _reuse: PageReuse | None = None

    @property
    def value_count(self) -> int:
        return sum(build.value_count for build in self._builds.values())

    def allow_reuse(self, settings: object, includes: Path, last_site: LastSite | None) -> None:
        """For a project that runs no code of its own. `settings` are JSON that changes with its settings."""
        if self.cache.folder:
            self._reuse = PageReuse(self.store, self.cache, settings, includes)
            self.output.last_site = last_site or LastSite()

    def check_settings(self, texts: list[TypedText]) -> None:
        """`texts` are the words of the site's settings that readers see, such as its description."""
        with doubts.heard_by(doubts.ignore):
            check.check_settings(texts, self._names, self.output)

    def begin_page(self, source: MarkdownFile, file: str, meta: Mapping[str, Any], address: Address) -> Page:
        trail = PageTrail(file, explained_in=links.trail_page(file))
        context = Context(self.store, trail, self.output, self.cache.part(), self.colors, address)
        page = self.pages[file] = Page(source, context)
        build = self._builds[file] = PageBuild(page)
        with build.watched(self.store):
            freezing.freeze(page, meta)
        build.kept = self._reuse.find(page) if self._reuse else None
        if self._reuse and build.kept:
            self._reuse.restore(page, build.kept)
        return page

    def expand(
        self, page: Page, includes: Path, variables: Mapping[str, Any], filters: Mapping[str, Any]
    ) -> str:
        """`variables` and `filters` are the project's own."""
        build = self._builds[page.context.trail.file]
        if build.kept:
            return build.kept.markdown
        with build.watched(self.store):
            build.markdown = expand(page, includes, registry.with_macros(variables, page.context), filters)
        return build.markdown

    def finish_page(self, page: Page, name: str, html: str, meta: Mapping[str, Any]) -> str:
        """The content of a page, but for what it has deferred. `name` is its path within the docs folder."""
        build = self._builds[page.context.trail.file]
        if build.kept:
            build.content = build.kept.content
        else:
            is_exempt = any(fnmatch(name, pattern) for pattern in self.unchecked)
            with build.watched(self.store):
                build.content = content_of(page, html, meta, self._names, is_exempt=is_exempt)
        if name == links.RUN_INDEX:
            return build.content + str(run_index.page_html(replace(page.context, store=self.store)))
        return build.content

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
        for file, build in self._builds.items():
            if not build.has_a_trail_page:
                continue
            if self._reuse and build.kept:
                build.trail_html, panel_data = self._reuse.trail_of(build.kept)
            else:
                build.trail_key = explaining.key_of(build.page, self.store, self.own_code)
                build.trail_html, panel_data = explaining.explained(build.page, build.trail_key, evaluator)
            if build.value_count:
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
        if run_pages.runs or self.value_count:
            self.output.files[panel.RUNTIME] = panel.runtime(self.output).encode()
        if self.publishes_sources:
            publishing.add_studies(self.store, self.output)
            publishing.add_pages((page for page in self.pages.values() if not page.is_generated), self.output)
        for name, data in (assets.files() | self.output.files).items():
            self._write(folder, name, data)
        for name, wait_for_content in self.output.pending.items():
            self._write(folder, name, wait_for_content())
        for study in self.store.studies():
            for name, digest in study.hashes.items():
                if not self.output.last_site.keep(name, digest):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(self.store.file(name), folder / name)

    def seal(self, folder: Path, foreign: set[str]) -> None:
        """The last step, once nothing more will change the site. No build wrote the `foreign` files."""
        written = set(checksums.files_in(folder)) - foreign
        checksums.write(folder, written, self.output.last_site.staying)
        self.cache.prune()

    @cached_property
    def _names(self) -> Names:
        return Names([*self.names, *names_in(self.store)])

    def _let_through(self) -> list[dict[str, str]]:
        listed = []
        for file, page in self.pages.items():
            listed += [{"page": file, **asdict(words)} for words in page.context.let_through]
        return listed

    def _entries(self, build: PageBuild, file: Path) -> list[str]:
        """A page's lines of the trail. They are the last that is made of it, so it is kept for the next build."""
        if build.kept:
            return build.kept.entries
        entries = []
        if build.value_count:
            html = file.read_text(encoding="utf-8")
            entries = list(trail_file.entries(build.page.context.trail, html, self.store))
        if (
            self._reuse
            and not build.has_messages
            and not self.output.problems
            and not build.page.is_generated
        ):
            self._reuse.keep(build.page, partial(build.to_keep, self.store, entries))
        return entries

    def _write_pages(self, folder: Path, frame: Frame, run_pages: RunPages) -> Iterator[str]:
        """Gives the entries of the trail as it goes, so that those of many runs are never held at once."""

        def write_framed(file: str, title: str, html: str) -> None:
            self._write(folder, file, frame(file, title, html).encode())

        for file, build in self._builds.items():
            if build.has_a_trail_page:
                write_framed(links.trail_page(file), f"Trail: {build.page.title}", build.trail_html)
            yield from self._entries(build, folder / file)
        if run_pages.runs:
            write_framed(run_comparison.FILE, run_comparison.TITLE, str(run_comparison.page_html()))
        for study in self.store.studies():
            for run in study.stored:
                file = links.source_page(run.path)
                page_of_run = run_pages.page_of(run)
                write_framed(file, run.title, page_of_run.html)
                self._write(folder, links.run_panel_data(file), _packed(page_of_run.panel))
                self._write(folder, links.row_columns(run.path), _packed(page_of_run.row_columns))
                yield from page_of_run.entries
            for table in study.tables:
                file = links.source_page(table.path)
                write_framed(file, paths.source(table.path).name, run_pages.html_of_table(study, table))

    def _write(self, folder: Path, name: str, data: bytes) -> None:
        if not self.output.last_site.keep_content(name, data):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)


def _packed(text: str) -> bytes:
    return gzip.compress(text.encode(), compresslevel=3, mtime=0)
