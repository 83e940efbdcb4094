"""Jinja source for a draft. Text from the data only ever goes into it inside a string."""

from __future__ import annotations

import json
from collections.abc import Mapping


def literal(value: object) -> str:
    """Jinja reads JSON's strings, lists and escapes."""
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def call(macro: str, *arguments: str, **options: object) -> str:
    """`arguments` are Jinja source already; an option that is None is left out."""
    named = (f"{name}={literal(value)}" for name, value in options.items() if value is not None)
    return f"{{{{ {macro}({', '.join([*arguments, *named])}) }}}}"
