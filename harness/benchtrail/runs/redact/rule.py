"""What a redaction is made of.

Every pattern begins with fixed text or reads a bounded length, and never goes back further, so time is linear.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

HIDDEN = "[redacted]"

Replacement = str | Callable[[re.Match[str]], str]


class Rule(NamedTuple):
    hints: tuple[str, ...]
    """The rule runs only on text that holds one of these words, which is far quicker to look for."""
    substitutions: list[tuple[re.Pattern[str], Replacement]]


class Literal(NamedTuple):
    """Text of this machine's that must not be stored: a secret, a folder or its name."""

    text: str
    pattern: re.Pattern[str]
    replacement: str


def rule(hints: tuple[str, ...], replacements: dict[str, Replacement]) -> Rule:
    return Rule(hints, [(re.compile(pattern), replacement) for pattern, replacement in replacements.items()])
