"""The two kinds of path in a formula: where a run or a table lies, and where a fact is within a manifest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

_SOURCE = re.compile(r"data/([^./\\][^/\\]*)/(runs|tables)/([^./\\][^/\\]*)")


class SourcePath(NamedTuple):
    """`data/<study>/runs/<id>` or `data/<study>/tables/<file>`, within a project and within its site."""

    study: str
    folder: str
    name: str

    @property
    def is_table(self) -> bool:
        return self.folder == "tables"


def is_source(path: str) -> bool:
    """Whether a path from somebody else's site names a run or a table, and nothing outside it."""
    return bool(_SOURCE.fullmatch(path))


def source(path: str) -> SourcePath:
    _, study, folder, name = path.split("/")
    return SourcePath(study, folder, name)


def fact_at(facts: object, path: str) -> object:
    """The entry at a path such as `settings.output_tokens` or `host.gpus.0.name`; None if there is none."""
    found = facts
    for key in path.split("."):
        if isinstance(found, list) and key.isdecimal() and int(key) < len(found):
            found = found[int(key)]
        elif isinstance(found, Mapping):
            found = found.get(key)
        else:
            return None
    return found


def facts_in(facts: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Every entry with its path. A list of plain values counts as one entry."""
    for key, item in facts.items():
        if isinstance(item, list) and item and all(isinstance(part, dict) for part in item):
            item = dict(enumerate(item))
        if isinstance(item, dict):
            yield from facts_in(item, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", item
