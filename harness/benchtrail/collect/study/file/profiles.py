"""Profiles as they are run: inherited keys merged, matrices multiplied out, placeholders filled in."""

from __future__ import annotations

import itertools
import math
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from benchtrail.collect.spec import listed, spelled
from benchtrail.collect.study.file.document import Place
from benchtrail.errors import UserError, suggest

MAX_PROFILES = 1000
KEYS_IN_MATRIX = ("engine", "model", "context", "slots", "revision")
"""An option of a matrix that has one of these names also sets that key."""

_PLACEHOLDER = re.compile(r"(?<![${])\{([^\W\d]\w*)\}")
_TEMPLATED = ("model", "weights", "url", "command", "args", "env", "labels", "parameters", "body")
_AT_LAUNCH = {"port": "{port}", "scratch": "{scratch}"}
_NOT_INHERITED = ("extends", "abstract")


@dataclass(frozen=True)
class Layer:
    """Keys as they were written, and where."""

    place: Place
    fields: dict[str, Any]


@dataclass(frozen=True)
class Draft:
    name: str
    family: str
    """The name in the file, which the profiles of one matrix share."""
    layers: list[Layer]
    """Weakest first."""

    def origin(self, place: Place) -> Place:
        """Where the value that counts was written."""
        for depth in (2, 1):
            for layer in reversed(self.layers):
                if len(place) >= depth and _holds(layer.fields, place[:depth]):
                    return (*layer.place, *place)
        return ("profiles", self.family)


class Resolver:
    def __init__(self, shared: Layer, written: dict[str, Any], where: Callable[[Place], str]) -> None:
        self._shared = shared
        self._written = written
        self._where = where

    def drafts(self, family: str) -> Iterator[Draft]:
        draft = Draft(family, family, [self._shared, *self._lineage(family)])
        matrix = self._mapping(_merge(draft.layers).get("matrix"), draft.origin(("matrix",)))
        options = [
            self._choices(name, values, draft.origin(("matrix", name))) for name, values in matrix.items()
        ]
        if math.prod(map(len, options)) > MAX_PROFILES:
            where = self._where(draft.origin(("matrix",)))
            raise UserError(
                f"this matrix makes more than {MAX_PROFILES} profiles.", "Split the study.", where
            )
        for chosen in itertools.product(*options):
            name = "-".join(filter(None, [family, *(value for value, _ in chosen)]))
            yield Draft(name, family, [*draft.layers, *(layer for _, layers in chosen for layer in layers)])

    def fields(self, draft: Draft) -> dict[str, Any]:
        fields = _merge(draft.layers)
        fields.pop("matrix", None)
        known: dict[str, Any] = {
            **_AT_LAUNCH,
            **self._mapping(fields.get("labels"), draft.origin(("labels",))),
        }
        known |= {key: fields[key] for key in KEYS_IN_MATRIX if key in fields}
        for key in _TEMPLATED:
            if key in fields:
                fields[key] = self._fill(fields[key], known, self._where(draft.origin((key,))))
                known |= {key: fields[key]} if key == "model" else {}
        return fields

    def _lineage(self, family: str) -> list[Layer]:
        layers: list[Layer] = []
        names = [family]
        while True:
            place: Place = ("profiles", names[-1])
            fields = self._mapping(self._written[names[-1]], place)
            kept = {k: v for k, v in fields.items() if len(names) == 1 or k not in _NOT_INHERITED}
            layers.insert(0, Layer(place, kept))
            if fields.get("extends") is None:
                return layers
            parent, where = str(spelled(fields["extends"])), self._where((*place, "extends"))
            if parent not in self._written:
                raise UserError(f'there is no profile "{parent}".', suggest(parent, self._written), where)
            if parent in names:
                raise UserError(
                    f"these extend each other: {' → '.join([*names, parent])}.", "Break the ring.", where
                )
            names.append(parent)

    def _choices(self, option: str, values: object, place: Place) -> list[tuple[str, list[Layer]]]:
        """For each value, its part of the profile's name and the keys that it brings."""
        added = values if isinstance(values, dict) else {}
        written = list(added) or listed(values)
        assert isinstance(written, list)
        texts = [spelled(value) for value in written]
        if not texts or not all(isinstance(text, str) and text for text in texts):
            remedy = "Write a list, such as [f16, q8_0], or give each value its own keys."
            raise UserError(
                f'the option "{option}" has no values that can be read.', remedy, self._where(place)
            )
        choices = []
        for value, text in zip(written, map(str, texts), strict=True):
            label = PurePath(text).name.removesuffix(".gguf") if option == "model" else text
            sets = {option: value} if option in KEYS_IN_MATRIX and not added.get(text) else {}
            own = Layer((*place, text), self._mapping(added.get(text), (*place, text)))
            choices.append((label, [Layer(place, {"labels": {option: label}, **sets}), own]))
        return choices

    def _fill(self, value: Any, known: dict[str, Any], where: str) -> Any:
        def look_up(match: re.Match[str]) -> Any:
            if match[1] not in known:
                remedy = f"{suggest(match[1], known)} For the braces themselves, write {{{match[0]}}}."
                raise UserError(f'"{match[0]}" has no value.', remedy, where)
            return known[match[1]]

        if isinstance(value, list):
            return [self._fill(item, known, where) for item in value]
        if isinstance(value, dict):
            # Without quotes, YAML reads {name} as a mapping. Only a known name is taken to be meant.
            if list(value.values()) == [None] and next(iter(value)) in known:
                return self._fill(spelled(value), known, where)
            return {key: self._fill(item, known, where) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        if (whole := _PLACEHOLDER.fullmatch(value)) and re.fullmatch(r"0|[1-9]\d{0,15}", str(look_up(whole))):
            return int(look_up(whole))
        filled = _PLACEHOLDER.sub(lambda match: str(spelled(look_up(match))), value)
        return re.sub(r"\{(\{\w+\})\}", r"\1", filled)

    def _mapping(self, value: object, place: Place) -> dict[str, Any]:
        if value is not None and not isinstance(value, dict):
            raise UserError(
                f'"{place[-1]}" should hold keys with values.', "Write name: value.", self._where(place)
            )
        return value or {}


def _merge(layers: list[Layer]) -> dict[str, Any]:
    """Mappings are merged key by key, `args` add up, anything else is replaced, and a null takes a key out."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.fields.items():
            before = merged.pop(key, None)
            if key in ("command", "args"):
                value = _words(value)
            if key == "guards" and value is not None:
                value = {"enabled": True, **value} if isinstance(value, dict) else {"enabled": value}
            if isinstance(value, dict):
                both = {**before, **value} if isinstance(before, dict) else value
                value = (
                    both if key == "body" or not before else {k: v for k, v in both.items() if v is not None}
                )
            elif key == "args" and isinstance(value, list) and isinstance(before, list):
                value = [*before, *value]
            if value is not None:
                merged[key] = value
    return merged


def _words(command: object) -> object:
    """Split before placeholders are filled in, so that a path with a space stays one argument."""
    try:
        return shlex.split(command) if isinstance(command, str) else command
    except ValueError:
        return command


def _holds(fields: object, place: Place) -> bool:
    for part in place:
        if not isinstance(fields, dict) or part not in fields:
            return False
        fields = fields[part]
    return True
