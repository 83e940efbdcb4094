"""Where generated pages live, relative to the site's root."""

from __future__ import annotations

import posixpath
from functools import lru_cache
from urllib.parse import quote

from benchtrail.analysis.records import paths

RUN_INDEX = "runs/index.md"
SOURCES = "sources"


def source_page(path: str) -> str:
    """The page of a run's folder or of a table's file."""
    source = paths.source(path)
    prefix = "table-" if source.is_table else ""
    return f"runs/{source.study}/{prefix}{source.name}.html"


def page_source(name: str) -> str:
    """Where a page's Markdown is published. An included file must not be taken for a page of HTML."""
    is_markdown = name.endswith(".md")
    return f"{SOURCES}/{name}" if is_markdown else f"{SOURCES}/{name}.txt"


def trail_page(page_file: str) -> str:
    """The page that explains every value of an author's page."""
    return f"trail/{page_file}"


def panel_data(page_file: str) -> str:
    """What the panel shows for the values of a page."""
    return f"trail/{page_file.removesuffix('.html')}.json"


def run_panel_data(page_file: str) -> str:
    """The same for a run's page. It is packed, since those of all runs would be an eighth of a site."""
    return f"{panel_data(page_file)}.gz"


def row_columns(run_path: str) -> str:
    """What the panel adds to the raw rows of a run."""
    return f"trail/{source_page(run_path).removesuffix('.html')}.rows.json.gz"


@lru_cache(maxsize=4096)
def between(page_file: str, path: str) -> str:
    """A link from a page to a file. It is relative, so that the site works under any path."""
    page_folder = posixpath.dirname(f"/{page_file}")
    return quote(posixpath.relpath(f"/{path}", page_folder))
