"""JSON schemas: asking for one, and checking a reply against it."""

from __future__ import annotations

import importlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

MAX_BYTES = 2**20

EXAMPLE: dict[str, Any] = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "maxLength": 24},
        "population": {"type": "integer", "minimum": 0, "maximum": 99_999_999},
        "coastal": {"type": "boolean"},
    },
    "required": ["city", "population", "coastal"],
    "additionalProperties": False,
}


def read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
        schema = json.loads(path.read_bytes())
    except OSError as error:
        raise ValueError(f"{path.name} cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path.name} is not a JSON schema: {error}") from error
    if not isinstance(schema, dict):
        raise ValueError(f"{path.name} is not a JSON schema: it must hold one object")
    return schema


def check(schema: dict[str, Any]) -> dict[str, Any]:
    jsonschema = _library()
    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except (jsonschema.SchemaError, RecursionError) as error:
        raise ValueError(f"This is not a valid JSON schema: {getattr(error, 'message', error)}") from error
    _check_references(schema)
    return schema


def _check_references(schema: dict[str, Any]) -> None:
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    parts: list[Any] = [schema]
    for part in parts:
        if isinstance(part, dict) and isinstance(reference := part.get("$ref"), str):
            try:
                resolver.lookup(reference)
            except Unresolvable:
                raise ValueError(
                    f'"{reference}" is not in the schema itself, and nothing is fetched'
                ) from None
        if isinstance(part, dict):
            parts.extend(part.values())
        elif isinstance(part, list):
            parts.extend(part)


def instruction(schema: dict[str, Any]) -> str:
    """Constrained and unconstrained requests both carry it, so that they differ in the constraint alone."""
    spelled = json.dumps(schema, separators=(",", ":"), ensure_ascii=False)
    return f"\nThis is a JSON schema: {spelled}\nWrite one example that fits it. Reply with the JSON alone."


def checker(schema: dict[str, Any]) -> Callable[[str], bool]:
    """Tells whether a reply, as it stands, is JSON that fits the schema. A code fence makes it invalid."""
    from referencing import Registry

    validator = _library().validators.validator_for(schema)(schema, registry=Registry())

    def fits(text: str) -> bool:
        try:
            return bool(validator.is_valid(json.loads(text, parse_constant=int)))
        except (ValueError, RecursionError):
            return False

    return fits


def _library() -> Any:
    # It takes a tenth of a second to import, and few workloads need it.
    return importlib.import_module("jsonschema")
