"""The `guards` of a study file."""

from __future__ import annotations

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveInt, field_validator

from benchtrail.collect.keys import MAX_TOKENS, NOT_BOOLEAN, Count, Seconds, Share
from benchtrail.collect.spec import Spec, WordList, Words

LEAST_CONTEXT_TOKENS = 256
"""Below this there is no room for a sentinel that is longer than its control."""


class Golden(Spec):
    """A fixed prompt. With nothing to expect, its answer is compared with the reference profile's."""

    prompt: Words = Field(min_length=1)
    """The question to ask."""
    expect: WordList = Field(default=[])
    """The answer must hold one of these, in any letter case."""
    pattern: Words | None = None
    """The answer must hold a match of this regular expression."""
    valid_json: bool = Field(default=False, alias="json")
    """The answer must be JSON."""
    max_tokens: PositiveInt = 64
    """The most tokens that the answer may have."""

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"this is not a regular expression ({error})") from error
        return pattern

    @property
    def open_ended(self) -> bool:
        return not (self.expect or self.pattern or self.valid_json)


class Guards(Spec):
    """What is checked before and after the load of each launch."""

    enabled: bool = True
    """Whether the guards run. `guards: false` is short for `enabled: false`."""
    sentinels: Count = Field(default=6, le=100)
    """How many prompts test recall near the context limit. Half come before the load, and half after. Each
    costs one prefill of the whole context."""
    sentinel_tokens: Annotated[int, Field(ge=LEAST_CONTEXT_TOKENS, le=MAX_TOKENS), NOT_BOOLEAN] | None = None
    """A length for the sentinels that is shorter than the context, to save prefill time."""
    goldens: list[Golden] = Field(default=[])
    """Your own prompts. Unlike the built-in ones, each must be answered correctly."""
    builtin: bool = True
    """Whether the built-in goldens and the check of constrained JSON are asked too."""
    reference: Words | None = None
    """A profile that runs first, and whose answers the others must resemble. This applies to your goldens
    that expect nothing, or else to three built-in ones."""
    similarity: Share = 0.5
    """The least share of words, in order, that answers have in common with the reference's on average."""
    reasoning_tokens: PositiveInt = 1024
    """Extra tokens for a model that reasons although it is asked not to; at most a quarter of the context."""
    timeout: Seconds = 900
    """How long to wait for one reply."""


def _switch(value: object) -> object:
    return value if isinstance(value, dict | Guards) else {"enabled": value}


GuardsKey = Annotated[Guards, BeforeValidator(_switch, json_schema_input_type=Guards | bool)]
