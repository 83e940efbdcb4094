"""The theme: its frame around generated pages, its escaping, and two places where we reach past MkDocs's events.

`tests/report/mkdocs/test_libraries.py` fails when a new MkDocs or Material no longer fits either.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from html import unescape
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from jinja2.filters import do_striptags
from markupsafe import escape
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File
from mkdocs.structure.pages import Page
from mkdocs.structure.toc import AnchorLink
from mkdocs.theme import Theme
from mkdocs.utils import get_relative_url, normalize_url

from benchtrail.report.authoring.placeholders import PLACEHOLDER, Placeholders
from benchtrail.report.files.compiled_templates import CompiledTemplates
from benchtrail.report.pages import terms
from benchtrail.report.site import search

# Material has no setting for either, and to override its templates would mean keeping copies of them.
MARKUP_FIXES = {
    # Its search is a dialog without a name for screen readers.
    'data-md-component="search" role=': 'data-md-component="search" aria-label="Search" role=',
    # With a repo_url, it asks GitHub for the star count.
    ' data-md-component="source"': "",
}
_BUNDLES = "assets/javascripts/bundle.*.min.js"
_SEARCH_WORKERS = "assets/javascripts/workers/search.*.min.js"
# Its instant navigation assigns each of these its own address, which a link in a chart refuses with an error.
_EVERY_LINK = b'"[href], [src]"'
_LINKS_OUTSIDE_CHARTS = b'"[href]:not(svg *), [src]"'
_ARTICLE = re.compile(r'<article\b.*</article>|<div\b[^>]*\brole="main".*(?=<footer)', re.DOTALL)
_TITLE, _CONTENT = "\ue002", "\ue003"


def prepare(theme: Theme) -> None:
    if theme.name == "material":
        theme["font"] = False
    make_environment = theme.get_env

    def with_quick_listing() -> Environment:
        environment = make_environment()
        environment.loader = _QuickListing(theme.dirs)
        environment.bytecode_cache = CompiledTemplates()
        return environment

    # MkDocs lists the theme's files before any event that has the environment, on every build of `serve`.
    theme.get_env = with_quick_listing  # type: ignore[method-assign]


def keep_text_as_text(environment: Environment, config: MkDocsConfig) -> None:
    """Themes do not escape what they print, and `striptags` turns an escaped title back into markup."""
    environment.filters["striptags"] = lambda html: escape(do_striptags(html))
    if config.site_description:
        config.site_description = _as_text(config.site_description)


def fill_in_titles(page: Page, placeholders: Placeholders) -> None:
    """Wherever the theme repeats a heading, it gets the plain words of the macros in it."""
    titled: list[Page | AnchorLink] = [page, *page.toc]
    for item in titled:
        title = str(item.title or "")
        if PLACEHOLDER.search(title):
            item.title = escape(placeholders.plain(unescape(title)))
        titled.extend(item.children or ())
    if page.meta.get("description"):
        page.meta["description"] = _as_text(page.meta["description"])


def _as_text(words: object) -> str:
    return escape(unescape(str(words)))


def mended(html: str) -> str:
    for theirs, ours in MARKUP_FIXES.items():
        html = html.replace(theirs, ours)
    return html


def mend_scripts(site: Path) -> None:
    """Changes the site's copies of two of Material's scripts. Another theme's stay as they are."""
    for worker in site.glob(_SEARCH_WORKERS):
        worker.write_bytes(search.with_matching(worker.read_bytes()))
    for bundle in site.glob(_BUNDLES):
        script = search.with_index_on_demand(bundle.read_bytes())
        bundle.write_bytes(script.replace(_EVERY_LINK, _LINKS_OUTSIDE_CHARTS))


def for_the_reader(html: str, page: Page) -> str:
    """A whole page, without what only the search index was to see, and with its terms explained."""
    html = search.without_titles(html)
    if page.meta.get("explain_terms") is False:
        return html
    return _ARTICLE.sub(lambda article: terms.explained(article[0]), html, count=1)


class Frames:
    """The theme is rendered once for each depth of folder, since a site may have thousands of run pages."""

    def __init__(self, environment: Environment, config: MkDocsConfig) -> None:
        self.variables: Mapping[str, object] = {}
        """Those that MkDocs gave the template of an ordinary page."""
        self._environment = environment
        self._config = config
        self._by_depth: dict[int, str] = {}

    def around(self, file: str, title: str, content: str) -> str:
        depth = file.count("/")
        if depth not in self._by_depth:
            self._by_depth[depth] = self._render(depth)
        titled = self._by_depth[depth].replace(_TITLE, str(escape(title.replace(_CONTENT, ""))))
        before, _, after = titled.partition(_CONTENT)
        return before + content + after

    def _render(self, depth: int) -> str:
        config = self._config
        path = "generated/" * depth + "index.md"
        page = Page(_TITLE, File(path, config.docs_dir, config.site_dir, config.use_directory_urls), config)
        page.content = _CONTENT
        page.canonical_url = page.edit_url = None
        page.meta = {"hide": ["navigation", "toc"]}
        with _top_level_navigation(config.theme):
            html = self._environment.get_template("main.html").render(
                self.variables,
                page=page,
                base_url=get_relative_url(".", page.url),
                extra_css=[normalize_url(path, page) for path in config.extra_css],
                extra_javascript=[normalize_url(str(script), page) for script in config.extra_javascript],
            )
        return re.sub(r"\n\s+", "\n", mended(html).replace(f"<h1>{_TITLE}</h1>", ""))


@contextmanager
def _top_level_navigation(theme: Theme) -> Iterator[None]:
    """The whole of it would be most of a run's page, where only a phone's drawer shows it."""
    features = theme.get("features") or []
    theme["features"] = [*features, "navigation.prune"]
    try:
        yield
    finally:
        theme["features"] = features


class _QuickListing(FileSystemLoader):
    def list_templates(self) -> list[str]:
        """Leaves out hidden folders, as MkDocs would afterwards. Material has 14,000 icons in one."""
        names: set[str] = set()
        for folder in map(Path, self.searchpath):
            for top in folder.glob("[!.]*"):
                files = filter(Path.is_file, [top, *top.rglob("*")])
                names.update(file.relative_to(folder).as_posix() for file in files)
        return sorted(names)
