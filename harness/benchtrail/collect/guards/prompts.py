"""What guards ask. The wording is such that a model of 135M parameters answers it."""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import Any

from benchtrail.collect.guards.spec import Golden

GOLDENS = (
    Golden(prompt="What is the capital of France?", expect=["Paris"], max_tokens=24),
    Golden(prompt="What is the opposite of hot?", expect=["cold", "cool"], max_tokens=24),
    Golden(prompt="Tom has a red car. What color is Tom's car?", expect=["red"], max_tokens=24),
)
OPEN_ENDED = (
    Golden(prompt="In one sentence, what is the Sun?", max_tokens=24),
    Golden(prompt="List the first five months of the year.", max_tokens=24),
    Golden(prompt="In one sentence, what is water made of?", max_tokens=24),
)
CONSTRAINED = Golden(prompt="Give the capital of France as JSON.", json=True)

# An enum, because a small model can run on inside a free string until its budget is spent.
_SCHEMA = {
    "type": "object",
    "properties": {"capital": {"type": "string", "enum": ["Paris", "Rome"]}},
    "required": ["capital"],
    "additionalProperties": False,
}
CONSTRAINT: dict[str, Any] = {
    "response_format": {"type": "json_schema", "json_schema": {"name": "capital", "schema": _SCHEMA}}
}

BLOCK_SENTENCES = 10
"""Sentences of filler that use each of these words once."""
_PEOPLE = "baker farmer teacher sailor painter doctor tailor miller driver student".split()
_DEEDS = "carried cleaned painted found moved repaired bought opened sold borrowed".split()
_THINGS = "basket ladder window table wagon lamp boat chair fence clock".split()
_PLACES = "river market bridge school harbor garden station forest church mill".split()


@dataclass(frozen=True)
class Sentinel:
    key: str
    depth: float
    """Where the key stands: 0 is the very start, and 1 is just before the question."""

    def prompt(self, sentences: int) -> str:
        # Varied filler and a key said twice: with one line repeated, a sound small model recalls 1 of 6.
        # Each block has every word once, so all blocks have the same number of tokens in any tokeniser.
        chance = random.Random(self.key)
        filler: list[str] = []
        while len(filler) < sentences:
            shuffled = [
                chance.sample(words, BLOCK_SENTENCES) for words in (_PEOPLE, _DEEDS, _THINGS, _PLACES)
            ]
            for person, deed, thing, place in zip(*shuffled, strict=True):
                filler.append(f"The {person} {deed} the {thing} near the {place}.")
        del filler[sentences:]
        filler.insert(
            round(self.depth * sentences),
            f"The secret code is {self.key}. Remember it: {self.key} is the code.",
        )
        return " ".join(filler) + "\n\nWhat is the secret code?"


def sentinels(count: int) -> list[Sentinel]:
    """The same for every profile. Ollama cuts an over-long prompt from the front, so one key goes first."""
    keys = random.Random(0).sample(range(1023, 9877), count)
    return [Sentinel(str(key), 0.9 * index / max(count - 1, 1)) for index, key in enumerate(keys)]
