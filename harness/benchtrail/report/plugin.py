"""The adapter to MkDocs, and the only module that imports it."""

from __future__ import annotations

import gzip
import logging
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from jinja2 import Environment
from markupsafe import escape
from mkdocs.commands import build as mkdocs_build
from mkdocs.commands import serve as mkdocs_serve
from mkdocs.config import config_options, load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException, PluginError
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs_macros.plugin import MacrosPlugin

from benchtrail.errors import CheckFailed, Problems, UserError
from benchtrail.report import cache as caching
from benchtrail.report import checksums, fingerprint, links, theme
from benchtrail.report.cache import Cache
from benchtrail.report.figures import renderer
from benchtrail.report.site import SCRIPT, STYLESHEET, Site
from benchtrail.runs import Store

# Material prints a notice about MkDocs 2, which this package's requirements rule out.
os.environ.setdefault("NO_MKDOCS_2_WARNING", "true")

_TITLE, _CONTENT = "\ue002", "\ue003"

_PURE_PLUGINS = {"benchtrail", "search", "material/search"}
_PURE_EXTENSION = re.compile(
    r"(markdown\.extensions\.)?(abbr|admonition|attr_list|codehilite|def_list|extra|fenced_code|footnotes"
    r"|md_in_html|meta|nl2br|sane_lists|smarty|tables|toc)|pymdownx\.(?!snippets|b64).*"
)
_IMPURE_SETTING = re.compile(rb"!ENV|INHERIT|!!python/\S*:(?!material\.|pymdownx\.)")


class BenchtrailPlugin(MacrosPlugin):
    """Keeps the macros plugin's `extra` variables, `main.py` and includes, and renders strictly."""

    config_scheme: Any = (
        *(
            item
            for item in MacrosPlugin.config_scheme
            if item[0] in ("module_name", "modules", "include_dir")
        ),
        ("data_dir", config_options.Type(str, default="data")),
        ("names", config_options.Type(list, default=[])),
        ("unchecked", config_options.ListOfItems(config_options.Type(str), default=[])),
        ("colors", config_options.DictOfItems(config_options.Choice(range(1, 9)), default={})),
    )

    cache: Cache | None = None
    served: ClassVar[Store | None] = None
    """The data of the last build under `serve`, where every build has a plugin of its own."""

    def on_config(self, config: MkDocsConfig) -> None:
        for key, option in MacrosPlugin.config_scheme:
            self.config.setdefault(key, option.default)
        super().on_config(config)  # type: ignore[no-untyped-call, unused-ignore]
        config.extra_css.insert(0, STYLESHEET)
        config.extra_javascript.insert(0, SCRIPT)
        if config.theme.name == "material":
            config.theme["font"] = False
        config.theme.get_env = partial(theme.quicker, config.theme.get_env)  # type: ignore[method-assign]
        self.data = Path(self.project_dir, self.config["data_dir"])

    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        names = [str(name) for name in self.config["names"]]
        cache = self.cache or Cache(Path(self.project_dir, caching.FOLDER))
        code = [path for path in _own_code(config) if path.exists()]
        own_code = fingerprint.of_paths(code) if code else ""
        store = Store(self.data, BenchtrailPlugin.served)
        if BenchtrailPlugin.served:
            BenchtrailPlugin.served = store
        self.site = Site(store, names, self.config["unchecked"], self.config["colors"], cache, own_code)
        self._frames: dict[int, str] = {}

    def on_files(self, files: Files, *, config: MkDocsConfig) -> Files:
        # MkDocs's own build command has just emptied the folder, but for hidden files such as .nojekyll.
        self._foreign = checksums.foreign_in(Path(config.site_dir))
        if not files.get_file_from_path(links.RUN_INDEX):
            content = "---\nhide: [toc]\nsearch: {exclude: true}\n---\n# All runs\n"
            files.append(
                File.generated(config, links.RUN_INDEX, content=content, inclusion=InclusionLevel.INCLUDED)
            )
        return files

    def on_nav(self, nav: Navigation, config: MkDocsConfig, files: Files) -> None:
        super().on_nav(nav, config, files)  # type: ignore[no-untyped-call, unused-ignore]
        self._nav, self._files = nav, files

    def on_page_markdown(self, markdown: str, page: Page, config: MkDocsConfig, **_: Any) -> str:
        self._page = page
        source = f"{Path(config.docs_dir).name}/{page.file.src_uri}"
        front_matter = page.file.content_string.count("\n") - markdown.count("\n")
        traced = self.site.begin_page(source, page.file.dest_uri, markdown, front_matter)
        if page.meta.get("render_macros") is False:
            return markdown
        includes = Path(self.config["include_dir"] or config.docs_dir)
        variables = {**self.variables, **self.macros, **page.meta, "page": page}
        return self.site.expand(traced, includes, variables, self.filters)

    def on_page_content(self, html: str, *, page: Page, **_: Any) -> str:
        traced = self.site.pages[page.file.dest_uri]
        title = traced.plain(page.title or "")
        # The theme prints titles as HTML.
        page.title = re.sub(
            "\ue000.*?\ue001", lambda match: str(escape(traced.plain(match[0]))), page.title or ""
        )
        headings = list(page.toc)
        for heading in headings:
            heading.title = re.sub(
                "\ue000.*?\ue001", lambda match: str(escape(traced.plain(match[0]))), heading.title
            )
            headings.extend(heading.children)
        html = self.site.finish_page(traced, page.file.src_uri, html, title, page.meta)
        return (
            html + str(self.site.run_index(page.file.dest_uri))
            if page.file.src_uri == links.RUN_INDEX
            else html
        )

    def on_env(self, env: Environment, *, config: MkDocsConfig, **_: Any) -> None:
        self._theme = env
        if self.site.problems():
            # A figure that cannot be drawn belongs in the same list.
            for page in self.site.pages.values():
                page.complete("".join(fragment.html for fragment in page.fragments.values()))
        self._stop_on_problems()
        self._guarded(partial(self.site.write_trails, partial(self._frame, config)))

    @event_priority(100)
    def on_post_page(self, output: str, *, page: Page, **_: Any) -> str:
        return self.site.pages[page.file.dest_uri].complete(_mend_theme(output))

    @event_priority(-200)
    def on_post_build(self, config: MkDocsConfig) -> None:
        self._guarded(partial(self.site.write, Path(config.site_dir), partial(self._frame, config)))
        # The day of the build would be the only thing that differs between two builds of one commit.
        if (sitemap := Path(config.site_dir, "sitemap.xml")).exists():
            undated = re.sub(rb"\s*<lastmod>.*?</lastmod>", b"", sitemap.read_bytes())
            sitemap.write_bytes(undated)
            sitemap.with_suffix(".xml.gz").write_bytes(gzip.compress(undated, mtime=0))
        super().on_post_build(config)
        self.site.seal(Path(config.site_dir), self._foreign)

    def on_serve(self, server: Any, config: MkDocsConfig, **_: Any) -> None:
        BenchtrailPlugin.served = self.site.store
        self.data.mkdir(exist_ok=True)
        code = [path for path in _own_code(config) if path.exists()]
        for path in filter(None, (self.data, self.config["include_dir"], *code)):
            server.watch(str(path))
        if self.site.cache.holds("figure"):
            renderer.start()

    def _stop_on_problems(self) -> None:
        if problems := self.site.problems():
            raise PluginError(f"\n{Problems(problems)}")

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except UserError as error:
            self.site.report(error)
        self._stop_on_problems()

    def _frame(self, config: MkDocsConfig, file: str, title: str, content: str) -> str:
        # The theme is rendered once for each folder depth, since a site may have thousands of run pages.
        if (depth := file.count("/")) not in self._frames:
            blank = File(
                "generated/" * depth + "index.md", config.docs_dir, config.site_dir, config.use_directory_urls
            )
            page = Page(_TITLE, blank, config)
            page.content, page.canonical_url, page.edit_url = _CONTENT, None, None
            page.meta = {"hide": ["navigation", "toc"]}
            context = mkdocs_build.get_context(self._nav, self._files, config, page)
            html = _mend_theme(self._theme.get_template("main.html").render(context))
            self._frames[depth] = re.sub(r"\n\s+", "\n", html.replace(f"<h1>{_TITLE}</h1>", ""))
        before, _, after = (
            self._frames[depth].replace(_TITLE, str(escape(title.replace(_CONTENT, "")))).partition(_CONTENT)
        )
        return before + content + after


def _mend_theme(html: str) -> str:
    # Material's search is a dialog without a name for screen readers.
    html = html.replace(
        'data-md-component="search" role=', 'data-md-component="search" aria-label="Search" role='
    )
    # With a repo_url, Material asks GitHub for the star count.
    return html.replace(' data-md-component="source"', "")


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def load_project(project: Path, site_url: str = "") -> MkDocsConfig:
    file = project / "mkdocs.yml"
    if not file.is_file():
        raise UserError("There is no mkdocs.yml in this folder.", "Start a project with: benchtrail init DIR")
    logging.getLogger("mkdocs").addHandler(warnings := _Warnings())
    try:
        config = load_config(str(file), strict=True, site_url=site_url or None)
    except MkDocsException as error:
        what = "\n".join(warnings.messages) or error.format_message()
        raise UserError(what, "Correct the file and build again.", "mkdocs.yml") from error
    finally:
        logging.getLogger("mkdocs").removeHandler(warnings)
    if "benchtrail" not in config.plugins:
        raise UserError("the benchtrail plugin is not on.", "Add - benchtrail under plugins:.", "mkdocs.yml")
    return config


def inputs(config: MkDocsConfig) -> list[Path] | None:
    """Every file and folder that a build reads. None if the project runs code that could read anything."""
    own = config.plugins["benchtrail"].config
    settings = Path(config.config_file_path)
    if (
        any(path.exists() for path in _own_code(config))
        or own["modules"]
        or not set(config.plugins) <= _PURE_PLUGINS
        or not all(_PURE_EXTENSION.fullmatch(str(name)) for name in config.markdown_extensions)
        or _IMPURE_SETTING.search(settings.read_bytes())
    ):
        return None
    folders = [
        config.docs_dir,
        settings.parent / own["data_dir"],
        own["include_dir"],
        config.theme.custom_dir,
    ]
    return [settings, *(Path(folder).absolute() for folder in folders if folder), *_own_code(config)]


def _own_code(config: MkDocsConfig) -> list[Path]:
    """Where the project's macros and hooks are, or would be."""
    module = Path(config.config_file_path).parent / config.plugins["benchtrail"].config["module_name"]
    hooks: Any = config.hooks
    return [module, Path(f"{module}.py"), *(Path(hook.__file__) for hook in hooks.values())]


def build_site(config: MkDocsConfig, folder: Path, cache: Cache | None = None) -> Site:
    """Builds into `folder`. A warning of MkDocs's own, such as a broken link, is a problem like any other."""
    config.site_dir = str(folder)
    plugin: Any = config.plugins["benchtrail"]
    plugin.cache = cache
    logging.getLogger("mkdocs").addHandler(warnings := _Warnings())
    config.plugins.on_startup(command="build", dirty=False)
    try:
        mkdocs_build.build(config)
    except (MkDocsException, UnicodeDecodeError) as error:
        ours = plugin.site.problems() if hasattr(plugin, "site") else []
        theirs = [CheckFailed(message) for message in warnings.messages if not message.startswith("\n")]
        raise Problems([*ours, *theirs] or [CheckFailed(str(error))]) from error
    finally:
        config.plugins.on_shutdown()
        logging.getLogger("mkdocs").removeHandler(warnings)
    site: Site = plugin.site
    return site


def serve_site(project: Path, port: int) -> None:
    load_project(project)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mkdocs").setLevel(logging.INFO)
    try:
        mkdocs_serve.serve(str(project / "mkdocs.yml"), dev_addr=f"127.0.0.1:{port}", livereload=True)
    except MkDocsException as error:
        raise CheckFailed("The site does not build, so there is nothing to serve yet.") from error
