"""Builds the site out of sight, with every check, and saves one of its pages."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig

from benchtrail.errors import UserError, suggest
from benchtrail.report.export import saving
from benchtrail.report.export.article import open_article
from benchtrail.report.files import cache as caching
from benchtrail.report.mkdocs import project

_HIGHLIGHT = "pymdownx.highlight"


def export(folder: Path, page: Path, target: saving.Target, site_url: str, *, force: bool) -> str:
    """Returns what to tell the author."""
    config = project.load(folder, site_url)
    name = _name_of(page, config)
    saving.check_free(target, project.source_folders(config), force=force)
    if target.format == "markdown":
        _keep_languages_of_code(config)
    cache = caching.Cache(folder / caching.FOLDER, keeps_unused=True)
    with project.warnings_noted_on_failure(config), tempfile.TemporaryDirectory() as built:
        site = project.build_into(Path(built), config, cache)
        found = [(file, each) for file, each in site.pages.items() if each.source.name == name]
        if not found:
            raise UserError("the site leaves this page out.", "See exclude_docs in mkdocs.yml.", str(page))
        file, ours = found[0]
        article = open_article(Path(built), file, ours.context.address.url, ours.title)
        return "\n".join([*site.output.warning_messages(), saving.save(article, target)])


def _name_of(page: Path, config: MkDocsConfig) -> str:
    """As a build names it. The docs folder may be left out."""
    docs = Path(config.docs_dir).resolve()
    for candidate in (page, docs / page):
        file = candidate.parent.resolve() / candidate.name
        if file.is_file() and file.is_relative_to(docs):
            return f"{docs.name}/{file.relative_to(docs).as_posix()}"
    known = sorted(os.path.relpath(path) for path in docs.rglob("*.md"))
    raise UserError("this is not a page of the site.", suggest(str(page), known), str(page))


def _keep_languages_of_code(config: MkDocsConfig) -> None:
    """Once a block of code is coloured, its HTML no longer says which language it is in."""
    if "pymdownx.superfences" in config.markdown_extensions:
        config.markdown_extensions.append(_HIGHLIGHT)
        config.mdx_configs[_HIGHLIGHT] = {"use_pygments": False}
