"""What `study.yml` says about a study to its readers: a title, and whose figures its tables hold."""

from __future__ import annotations

import difflib
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from benchtrail.errors import UserError, suggest
from benchtrail.runs import redact
from benchtrail.runs.disk import study_file

_SOURCE_KEYS = ("title", "authors", "date", "url", "note")


@dataclass(frozen=True)
class Citation:
    title: str
    authors: str = ""
    date: str = ""
    url: str = ""
    note: str = ""


def read(path: Path, where: str) -> tuple[str, Citation | None]:
    """The study's title and source."""
    return from_fields(study_file.load(path, where), where)


def from_fields(fields: dict[str, object], where: str) -> tuple[str, Citation | None]:
    # A study of tables is never run, so nothing else would notice that its credit has gone missing.
    misspelled = difflib.get_close_matches("source", fields, n=1, cutoff=0.8)
    if misspelled and "source" not in fields:
        raise UserError(f'"{misspelled[0]}" is not a key of a study.', 'Did you mean "source"?', where)
    title = fields.get("title", "")
    if not isinstance(title, str):
        raise UserError('"title" is not text.', "Put quotes around it.", where)
    return _words(title), _citation(fields.get("source"), where)


def _words(text: str) -> str:
    if text in ("~", "null"):
        return ""
    one_line = " ".join(text.split())
    return redact.text(unicodedata.normalize("NFC", one_line))


def _citation(source: object, where: str) -> Citation | None:
    if not source:
        return None
    if isinstance(source, str):
        title = _words(source)
        return Citation(title) if title else None
    remedy = f"Give source: a title, or the keys {', '.join(_SOURCE_KEYS)}, each with a line of text."
    if not isinstance(source, dict):
        raise UserError('"source" cannot be read.', remedy, where)
    fields = {}
    for written, value in source.items():
        key = written.lower()
        if key == "author":
            key = "authors"
        if key not in _SOURCE_KEYS:
            raise UserError(f'"{written}" is not a key of "source".', suggest(key, _SOURCE_KEYS), where)
        parts = value if isinstance(value, list) else [value]
        if not all(isinstance(part, str) for part in parts):
            raise UserError(f'"source.{key}" is not text.', remedy, where)
        texts = [_words(part) for part in parts]
        fields[key] = ", ".join(text for text in texts if text)
    if not fields.get("title"):
        raise UserError('"source" has no title.', remedy, where)
    return Citation(**fields)
