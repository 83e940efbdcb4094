"""Turns pydantic's errors into ones that name the line and the nearest key."""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from benchtrail.collect.study.file.document import Place
from benchtrail.errors import Problems, UserError, suggest

Model = TypeVar("Model", bound=BaseModel)


def validate(
    model: type[Model], fields: Mapping[str, Any], where: Callable[[Place], str], folder: Path
) -> Model:
    """`where` names the origin of a key. Files that the fields name are looked for in `folder`."""
    try:
        return model.model_validate(fields, context={"folder": folder})
    except ValidationError as error:
        # A union reports once for each of its members, and the first says enough.
        first: dict[Place, ErrorDetails] = {}
        for detail in error.errors():
            first.setdefault(_written(fields, detail), detail)
        deepest = [
            place for place in first if not any(place == other[: len(place)] != other for other in first)
        ]
        raise Problems(_explain(model, place, first[place], where(place)) for place in deepest) from error
    except Problems:
        raise
    except UserError as error:
        raise UserError(error.what, error.remedy, error.where or where(())) from error


def _written(fields: object, detail: ErrorDetails) -> Place:
    """The error's location without the names that pydantic gives to the members of a union."""
    place: list[str | int] = []
    for part in detail["loc"]:
        if (isinstance(fields, Mapping) and part in fields) or (
            isinstance(fields, list) and isinstance(part, int) and part < len(fields)
        ):
            place.append(part)
            fields = fields[part]  # type: ignore[index]
    return (*place, detail["loc"][-1]) if detail["type"] == "missing" else tuple(place)


def _explain(model: type[BaseModel], place: Place, detail: ErrorDetails, where: str) -> UserError:
    keys = [part for part in place if isinstance(part, str)]
    name, kind = ".".join(keys), detail["type"]
    if kind == "extra_forbidden":
        return UserError(
            f'"{keys[-1]}" is not a key here.', suggest(keys[-1], _keys_at(model, keys[:-1])), where
        )
    if kind == "missing":
        return UserError(f'"{name}" is missing.', "Add it.", where)
    message = detail["msg"].removeprefix("Value error, ").rstrip(".")
    if kind in ("model_type", "dict_type"):
        message = "Input should be keys with values, such as name: value"
    # Only a number or a choice is shown, since text may be a secret in the wrong place.
    if kind.startswith(("int_", "float_", "bool_", "literal_", "greater_", "less_")):
        message += f", not {str(detail['input'])[:40]!r}"
    message = message.replace(", unable to parse string as an integer", "").removeprefix("Input ")
    subject = f'"{name}"{" " if message.startswith("should") else ": "}' if name and where[:2] != "--" else ""
    return UserError(f"{subject}{message}.", where=where)


def _keys_at(model: type[BaseModel], path: list[str]) -> list[str]:
    for key in path:
        if key in model.model_fields:
            model = next(_models_in(model.model_fields[key].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
