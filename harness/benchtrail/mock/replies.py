"""What the simulated model says."""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import Any

_WORDS = [
    "the",
    "mock",
    "server",
    "writes",
    "plain",
    "words",
    "at",
    "a",
    "steady",
    "pace",
    "so",
    "that",
    "every",
    "figure",
    "has",
    "one",
    "known",
    "answer",
]


@dataclass(frozen=True)
class Completion:
    prompt_tokens: int
    tokens: list[str]
    finish: str = "length"


class Refusal(Exception):
    """The request gets this status and message, and no stream."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def prompt_text(body: dict[str, Any]) -> str:
    return str(body["prompt"]) if "prompt" in body else "\n".join(str(m["content"]) for m in body["messages"])


def complete(body: dict[str, Any], max_tokens: int) -> Completion:
    """A word is a token, in the prompt and in the reply."""
    prompt = prompt_text(body)
    return Completion(
        len(prompt.split()), [f" {word}" for word in random.Random(prompt).choices(_WORDS, k=max_tokens)]
    )
