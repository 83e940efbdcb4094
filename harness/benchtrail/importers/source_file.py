"""A file that was given to `import`, and the copy of it that may be published."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from benchtrail.analysis.readers.tables import sheets
from benchtrail.errors import UserError
from benchtrail.runs import redact

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 100

# JSON may follow the tool's log, where both streams went to one file.
_JSON_START = re.compile(r"""\A\s*(?=[\[{]\s*(?:["{}\]]|\Z))|^(?=\{\s*"|\[\s*\{\s*")""", re.M)
_BETWEEN = re.compile(r"\s*(?:```\s*)?")

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Document:
    """One JSON value of a file, which may hold several, one after another."""

    value: Any
    where: str

    def has(self, *keys: str) -> bool:
        return isinstance(self.value, dict) and all(key in self.value for key in keys)

    def read(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.value)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            key = ".".join(map(str, first["loc"]))
            problem = "is missing" if first["type"] == "missing" else f"cannot be read ({first['msg']})"
            raise self.error(f'"{key}" {problem}.' if key else "this entry is not a result.") from error

    def error(self, what: str) -> UserError:
        return UserError(what, "Import the file as the tool wrote it.", self.where)


@dataclass(eq=False)
class SourceFile:
    path: Path
    sha256: str
    text: str
    text_keys: tuple[str, ...] = ()
    """The keys under which its format stores prompts and replies."""
    personal: set[str] = field(default_factory=set)
    """Cells that identify a machine."""

    @classmethod
    def open(cls, path: Path) -> SourceFile:
        if path.is_dir():
            raise UserError("this is a folder.", "Name the result files in it.", str(path))
        too_large = UserError(
            f"the file is larger than {MAX_BYTES >> 20} MiB.", "Split it, or import its summary.", str(path)
        )
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise too_large
        if not (text := sheets.decode(data, str(path))).strip():
            raise UserError("the file is empty.", "Check that the tool finished writing it.", str(path))
        return cls(path, hashlib.sha256(data).hexdigest(), text)

    @cached_property
    def documents(self) -> list[Document]:
        """Empty unless the file is JSON or JSON Lines."""
        start = _JSON_START.search(self.text, 0, 2**16)
        return list(self._documents_from(start.end())) if start else []

    @cached_property
    def holds_text(self) -> bool:
        return bool(self.text_keys) and any(self._without_text(d.value) != d.value for d in self.documents)

    def publishable(self, *, with_text: bool) -> str:
        """The file as it is, unless something has to go."""
        if not self.documents:
            cells = "|".join(map(re.escape, sorted(self.personal)))
            hidden = (
                re.sub(rf"(?<![\w-])(?:{cells})(?![\w-])", redact.HIDDEN, self.text) if cells else self.text
            )
            return redact.text(hidden)
        values = [document.value for document in self.documents]
        kept = redact.tree(values if with_text else list(map(self._without_text, values)), hosts=True)
        if kept == values and self.text.lstrip()[0] in "[{" and self.text.rstrip()[-1] in "]}":
            return self.text
        return "".join(json.dumps(value) + "\n" for value in kept)

    def _without_text(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._without_text(item) if isinstance(item, dict) else item for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: self._without_text(item)
            for key, item in value.items()
            if not (key in self.text_keys and isinstance(item, str | list) and any(item))
        }

    def _documents_from(self, position: int) -> Iterator[Document]:
        text, line, counted = self.text, 1, 0
        decoder = json.JSONDecoder(object_pairs_hook=_unique_keys)
        while position < len(text):
            line, counted = line + text.count("\n", counted, position), position
            where = f"{self.path}:{line}"
            try:
                value, end = decoder.raw_decode(text, position)
                _check_depth(value)
            except json.JSONDecodeError as error:
                raise self._not_json(error) from error
            except RecursionError as error:
                raise Document(None, where).error(f"this is nested over {MAX_DEPTH} levels deep.") from error
            except ValueError as error:
                raise Document(None, where).error(f"this JSON cannot be read: {error}.") from error
            yield Document(value, where)
            position = end + len((_BETWEEN.match(text, end) or [""])[0])

    def _not_json(self, error: json.JSONDecodeError) -> UserError:
        where = f"{self.path}:{error.lineno}"
        rest = self.text[error.pos :].rstrip()
        if error.msg.startswith("Unterminated string") or not re.search(r"[\n\]}]", rest):
            return UserError("the file is cut off here.", "Check that the tool finished writing it.", where)
        return Document(None, where).error(f"this is not valid JSON at column {error.colno} ({error.msg}).")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, value in pairs:
            if fields[key] != value:
                raise ValueError(f'"{key[:60]}" is given twice')
    return fields


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        parts = (
            item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)
        )
        if not (level := [item for part in parts for item in part if type(item) in (dict, list)]):
            return
    raise RecursionError
