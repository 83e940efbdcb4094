"""The MkDocs plugin: each of MkDocs's events calls one step of the `Site`."""

from __future__ import annotations

import gzip
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from html import unescape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import Abort, MkDocsException, PluginError
from mkdocs.plugins import BasePlugin, CombinedEvent, event_priority
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils.templates import TemplateContext

from benchtrail import doubts
from benchtrail.errors import Problems, UserError
from benchtrail.report.authoring.context import Address
from benchtrail.report.authoring.page import MarkdownFile
from benchtrail.report.figures import renderer
from benchtrail.report.files import cache as caching
from benchtrail.report.files import fingerprint, full_disk
from benchtrail.report.files.cache import Cache
from benchtrail.report.files.last_site import LastSite
from benchtrail.report.files.output import FIRST_RULES, Output
from benchtrail.report.mkdocs import own_code, purity, theme, theme_files
from benchtrail.report.mkdocs.project_macros import ProjectMacros
from benchtrail.report.mkdocs.settings import PluginKeys, VisibleWords
from benchtrail.report.site import assets, search
from benchtrail.report.site.site import Site
from benchtrail.report.trail import checksums, links
from benchtrail.runs import Store

if TYPE_CHECKING:
    from mkdocs.livereload import LiveReloadServer

# Material prints a notice about MkDocs 2, which this package's requirements rule out.
os.environ.setdefault("NO_MKDOCS_2_WARNING", "true")

_log = logging.getLogger("mkdocs.plugins.benchtrail")

_RUN_INDEX = "---\nhide: [toc]\nsearch: {exclude: true}\n---\n# All runs\n"


class Stopped(Abort):
    """Ends a build in which an exception was raised, once that has been reported as a problem."""


class BenchtrailPlugin(BasePlugin[PluginKeys]):
    cache: Cache | None = None
    """In place of the project's own."""
    last_site: LastSite | None = None
    """Set where the new site is built beside it, and moved over it afterwards."""
    _site: Site | None = None
    _store: Store | None = None
    """Kept from one build of `serve` to the next."""

    def __init__(self) -> None:
        self.output = Output()
        """Of the latest build."""
        self._site_dir = ""
        self._has_warned = False

    @property
    def site(self) -> Site:
        assert self._site
        return self._site

    def problems(self) -> list[UserError]:
        return self._site.problems() if self._site else self.output.problems

    def own_code(self, config: MkDocsConfig) -> list[Path]:
        """Where the project's macros and hooks are, or would be."""
        module = _folder_of(config) / self.config.module_name
        hooks: Any = config.hooks
        return [module, Path(f"{module}.py"), *(Path(hook.__file__) for hook in hooks.values())]

    def reads_only_the_project(self, config: MkDocsConfig) -> bool:
        has_own_code = self.config.modules or any(path.exists() for path in self.own_code(config))
        return not has_own_code and purity.are_pure(config)

    def on_shutdown(self) -> None:
        """Having this event makes MkDocs keep the plugin between the builds of `serve`."""
        self.cache = self.last_site = self._site = self._store = None

    @event_priority(100)
    def _prepare_theme(self, config: MkDocsConfig) -> None:
        """Before the search plugin, which compiles the theme's translations three times."""
        theme.prepare(config.theme)

    def _configure(self, config: MkDocsConfig) -> None:
        self.output = Output(self.config.rules)
        self._project = _folder_of(config)
        self._site_dir = config.site_dir
        self._has_warned = False
        self._site = None
        self._macros = ProjectMacros(config, self.config, self._project, self.output)
        if config.extra or self.config.include_dir or not self.reads_only_the_project(config):
            self._macros.load()
        config.extra_css.insert(0, assets.STYLESHEET)
        config.extra_javascript.insert(0, assets.SCRIPT)

    on_config = CombinedEvent(_prepare_theme, _configure)

    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        code = [path for path in self.own_code(config) if path.exists()]
        self._store = Store(self._project / self.config.data_dir, self._store)
        asked = self.config.publish_sources
        self._site = Site(
            self._store,
            names=[str(name) for name in self.config.names],
            unchecked=self.config.unchecked,
            colors=self.config.colors,
            cache=self.cache or Cache(self._project / caching.FOLDER),
            own_code=fingerprint.of_paths(code) if code else "",
            publishes_sources=self.config.rules > FIRST_RULES if asked is None else asked,
            output=self.output,
        )

    def on_files(self, files: Files, *, config: MkDocsConfig) -> Files:
        # MkDocs's own build command has just emptied the folder, but for hidden files such as .nojekyll.
        self._foreign = checksums.foreign_in(Path(config.site_dir))
        theme_files.remove_unused(files, config)
        if not files.get_file_from_path(links.RUN_INDEX):
            included = InclusionLevel.INCLUDED
            files.append(File.generated(config, links.RUN_INDEX, content=_RUN_INDEX, inclusion=included))
        return files

    def on_nav(self, nav: Navigation, *, config: MkDocsConfig, files: Files) -> None:
        self._macros.on_nav(nav, files)
        if self.reads_only_the_project(config):
            self.site.allow_reuse(_settings_of(config, files), self._includes(config), self.last_site)
        self._words = VisibleWords(config, nav)
        self.site.check_settings(self._words.of_site)

    def on_page_markdown(self, markdown: str, *, page: Page, config: MkDocsConfig, **_: Any) -> str:
        name = f"{Path(config.docs_dir).name}/{page.file.src_uri}"
        whole = page.file.content_string
        lines_above = max(whole.count("\n") - markdown.count("\n"), 0)
        front_matter = "".join(f"{line}\n" for line in whole.split("\n")[:lines_above])
        source = MarkdownFile(name, markdown, front_matter)
        address = Address(config.site_name, page.canonical_url or "")
        ours = self.site.begin_page(source, page.file.dest_uri, page.meta, address)
        ours.is_generated = page.file.abs_src_path is None
        ours.navigation_titles = self._words.of_pages.get(page.file.src_uri, [])
        if page.meta.get("render_macros") is False:
            return markdown
        names = self._macros.names_for(page, ours)
        variables = {**names.variables, **page.meta, "page": page}
        return self.site.expand(ours, self._includes(config), variables, names.filters)

    def on_page_content(self, html: str, *, page: Page, **_: Any) -> str:
        ours = self.site.pages[page.file.dest_uri]
        placeholders = ours.context.placeholders
        ours.title = placeholders.plain(unescape(str(page.title or "")))
        with doubts.heard_by(doubts.ignore):
            html = self.site.finish_page(ours, page.file.src_uri, html, page.meta)
        theme.fill_in_titles(page, placeholders)
        return search.with_titles(html)

    def on_env(self, env: Environment, *, config: MkDocsConfig, **_: Any) -> None:
        theme.keep_text_as_text(env, config)
        self._frames = theme.Frames(env, config)
        if self.site.problems():
            self.site.draw_figures()
        self._stop_on_problems()
        with self._stopping_on_problems():
            self.site.explain_values()

    def on_post_template(self, output: str, *, template_name: str, **_: Any) -> str:
        # The day of the build would be the only thing that differs between two builds of one commit.
        return re.sub(r"\s*<lastmod>.*?</lastmod>", "", output) if template_name == "sitemap.xml" else output

    def on_page_context(self, context: TemplateContext, **_: Any) -> None:
        self._frames.variables = context

    @event_priority(100)
    def on_post_page(self, output: str, *, page: Page, **_: Any) -> str:
        html = self.site.complete_page(page.file.dest_uri, theme.mended(output))
        return theme.for_the_reader(html, page)

    @event_priority(-200)
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        folder = Path(config.site_dir)
        with self._stopping_on_problems():
            self.site.write(folder, self._frames.around)
        # The header of the packed copy holds the day of the build too.
        if (sitemap := folder / "sitemap.xml").exists():
            (folder / "sitemap.xml.gz").write_bytes(gzip.compress(sitemap.read_bytes(), mtime=0))
        theme.mend_scripts(folder)
        self._macros.on_post_build()
        self.site.seal(folder, self._foreign)
        self._log_warnings()

    def on_build_error(self, *, error: Exception) -> None:
        """MkDocs prints a traceback for any exception but its own."""
        self._log_warnings()
        if isinstance(error, MkDocsException):
            return
        if cause := full_disk.cause_of(error):
            self.output.report(full_disk.DiskFull(cause, full_disk.file_of(cause) or self._site_dir))
        elif fault := own_code.fault_behind(error):
            self.output.report(fault)
        else:
            return
        _log.error("\n%s", Problems(self.problems()))
        raise Stopped("The site was not built.") from error

    def on_serve(self, server: LiveReloadServer, *, config: MkDocsConfig, **_: Any) -> None:
        data = self.site.store.folder
        data.mkdir(exist_ok=True)
        code = [path for path in self.own_code(config) if path.exists()]
        for path in filter(None, (data, self.config.include_dir, *code)):
            server.watch(str(path))
        if self.site.cache.holds("figure"):
            renderer.start()

    def _includes(self, config: MkDocsConfig) -> Path:
        return Path(self.config.include_dir or config.docs_dir)

    def _log_warnings(self) -> None:
        # A strict build may still fail after its last step, and comes here a second time.
        if not self._has_warned and (messages := self.output.warning_messages()):
            self._has_warned = True
            # MkDocs's own warnings fail a strict build, which these must not.
            _log.info("\n".join(messages).rstrip())

    def _stop_on_problems(self) -> None:
        if problems := self.site.problems():
            raise PluginError(f"\n{Problems(problems)}")

    @contextmanager
    def _stopping_on_problems(self) -> Iterator[None]:
        try:
            with doubts.heard_by(doubts.ignore):
                yield
        except UserError as error:
            self.site.output.report(error)
        self._stop_on_problems()


def _folder_of(config: MkDocsConfig) -> Path:
    return Path(config.config_file_path).absolute().parent


def _settings_of(config: MkDocsConfig, files: Files) -> object:
    """With what a command may override, and the files that a page's links can lead to."""
    written = fingerprint.of_paths([Path(config.config_file_path)])
    return written, config.site_url, list(map(str, config.markdown_extensions)), sorted(files.src_uris)
