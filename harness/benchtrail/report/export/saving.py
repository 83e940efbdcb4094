"""Where an export goes. It replaces only what an earlier export wrote."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from benchtrail.errors import UserError
from benchtrail.report.export import as_html, as_markdown
from benchtrail.report.export.article import Article

MARKER = "<!-- Written by benchtrail export, which will replace this file if it is run again. -->"
SUFFIXES = {"markdown": ".md", "html": ".html"}
_FORMATS = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html"}


@dataclass(frozen=True)
class Target:
    file: Path
    format: str


def target_for(output: str, asked_format: str | None, page: Path) -> Target:
    """`output` is a file, or a folder in which the file is named after the page."""
    file = Path(output)
    implied = _FORMATS.get(file.suffix.lower())
    is_folder = file.is_dir() or output.endswith(("/", os.sep))
    if is_folder:
        implied = None
    chosen = asked_format or implied
    if chosen is None:
        raise UserError(
            "this name does not tell the format.", "Add --format markdown or --format html.", output
        )
    if implied and implied != chosen:
        remedy = f"End the name with {SUFFIXES[chosen]}, or write --format {implied}."
        raise UserError(f"this is not a name for {chosen}.", remedy, output)
    return Target(file / f"{page.stem}{SUFFIXES[chosen]}" if is_folder else file, chosen)


def check_free(target: Target, sources: Iterable[Path], *, force: bool) -> None:
    """`sources` are the folders of the project's pages and data."""
    file = target.file
    for source in sources:
        if file.resolve().is_relative_to(source.resolve()):
            what = f"this is within {os.path.relpath(source)}/, which the site is built from."
            raise UserError(what, "Name another place with --output.", str(file))
    content = file.read_bytes() if file.is_file() else b""
    if content.strip() and MARKER.encode() not in content and not force:
        remedy = "Nothing was changed. Name another file, or add --force to replace it."
        raise UserError("this file exists, and is not an earlier export.", remedy, str(file))


def save(article: Article, target: Target) -> str:
    """Returns what to tell the author."""
    files: dict[str, bytes] = {}
    folder = target.file.with_name(f"{target.file.stem}_files")
    if target.format == "html":
        text = as_html.convert(article, MARKER)
    else:
        converted = as_markdown.convert(article, MARKER, folder.name)
        text, files = converted.text, converted.files
    (folder if files else folder.parent).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    target.file.write_text(text, encoding="utf-8", newline="\n")
    beside = f", and {len(files)} {'file' if len(files) == 1 else 'files'} in {folder}/" if files else ""
    return "\n".join([*article.remarks, f"Wrote {target.file}{beside}."])
