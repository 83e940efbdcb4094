"""The base of everything that a study file can say."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Spec(BaseModel):
    """Unknown keys are errors, and each field's docstring becomes its help in the JSON Schema."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Unused:
    """A key that was written, and does not have the effect that it stands for."""

    key: tuple[str, ...]
    what: str
    remedy: str = "Take it out."
    is_inapplicable: bool = True
    """It does no harm here, so it is no mistake where another profile inherits it too and does use it."""


def spelled(value: object) -> object:
    """The reader makes a number or a boolean only of text that this spells the same way again."""
    if isinstance(value, bool):
        return str(value).lower()
    # To YAML, a placeholder such as {port} without quotes is a mapping with one empty key.
    if isinstance(value, dict) and list(value.values()) == [None]:
        return f"{{{next(iter(value))}}}"
    if isinstance(value, int | float):
        return str(value)
    return value


def listed(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else [value]


Words = Annotated[str, BeforeValidator(spelled, json_schema_input_type=str | float | bool)]
"""Text, which YAML lets a user write without quotes even when it looks like a number."""
WordList = Annotated[list[Words], BeforeValidator(listed, json_schema_input_type=list[Words] | Words)]
