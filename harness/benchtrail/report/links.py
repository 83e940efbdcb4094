"""Where generated pages live, relative to the site's root."""

from __future__ import annotations

RUN_INDEX = "runs/index.md"


def source_page(path: str) -> str:
    """The page of a run's folder or of a table's file."""
    _, study, kind, name = path.split("/")
    return f"runs/{study}/{name}.html" if kind == "runs" else f"runs/{study}/table-{name}.html"


def trail_page(page_file: str) -> str:
    """The page that explains every value of an author's page."""
    return f"trail/{page_file}"
