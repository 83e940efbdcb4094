"""The kinds of value that a workload's keys take, in the ways that people write them."""

from __future__ import annotations

import re
from typing import Annotated, Any, Final, Literal, TypeVar

from pydantic import BeforeValidator, Field, PlainValidator

from benchtrail.analysis.metrics import slo
from benchtrail.runs import percentages

MAX_COUNT = 10**9
MAX_TOKENS = 4_000_000
DEFAULT_OUTPUT_TOKENS = 128
MAX_REPEATS = 1000
MAX_STREAMS = 50_000
MIN_RATE = 0.0001
MAX_RATE = 100_000
MAX_IMAGE_PIXELS = 8192
AUTO: Final = "auto"
FROM_FILE = "file"
"""The `output_tokens` that a run records where its prompt file or its trace gave each reply's."""

_Item = TypeVar("_Item")
_SECONDS_BY_UNIT = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_AMOUNT = r"(?:\d{1,8}(?:\.\d*)?|\.\d+)"
_TIME_UNIT = "(?:ms|s|min|m|h)"


def _levels(value: object) -> object:
    if isinstance(value, str):
        if re.search(r"\d,0\d\d", value):
            raise ValueError(f'A comma separates levels, so write "{value}" without thousands separators')
        return [part.strip() for part in value.split(",") if part.strip()]
    return value if isinstance(value, list | tuple) else [value]


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("This takes a number, not yes or no")
    return value


def _length(value: object) -> int | str:
    if match := re.fullmatch(r"(\d{1,9})(?:\.0)?(?: ?(?:\.\.|-|–) ?(\d{1,9}))?", str(value).strip()):
        low = int(match[1])
        high = int(match[2] or low)
        if 0 < low <= high <= MAX_TOKENS:
            return low if low == high else f"{low}..{high}"
    raise ValueError(
        f'"{value}" is not a length. Write 1 to {MAX_TOKENS} tokens as 128, or a range as 100..200'
    )


def length_bounds(length: int | str) -> tuple[int, int]:
    """The least and the most tokens of a `Length`."""
    low, _, high = str(length).partition("..")
    return int(low), int(high or low)


def _image_size(value: object) -> str:
    if match := re.fullmatch(r"(\d{1,5})(?: ?[x×*] ?(\d{1,5}))? ?(?:px)?", str(value).strip().lower()):
        width = int(match[1])
        height = int(match[2] or width)
        if min(width, height) > 0 and max(width, height) <= MAX_IMAGE_PIXELS:
            return f"{width}x{height}"
    raise ValueError(
        f'"{value}" is not the size of an image. Write width and height as 640x480, each up to {MAX_IMAGE_PIXELS}'
    )


def image_sides(size: str) -> tuple[int, int]:
    """The width and the height of an `ImageSize`."""
    width, _, height = size.partition("x")
    return int(width), int(height)


def _share(value: object) -> float:
    if match := re.fullmatch(r"(\d+\.?\d*(?:e-\d+)?|\.\d+) ?(%?)", str(value).strip()):
        share = float(match[1])
        if match[2]:
            share /= 100
        if share <= 1:
            return round(share, 9)
    raise ValueError(f'"{value}" is not a share. Write it as 0.25 or as 25%')


def _seconds(value: object) -> float:
    """Also of several parts, as in 1h30m."""
    written = str(value).strip().lower()
    seconds = 0.0
    if re.fullmatch(rf"{_AMOUNT}|({_AMOUNT} ?{_TIME_UNIT} ?){{1,3}}", written):
        parts = re.findall(rf"({_AMOUNT}) ?({_TIME_UNIT}?)", written)
        seconds = sum(float(amount) * _SECONDS_BY_UNIT[unit] for amount, unit in parts)
    if not seconds:
        raise ValueError(f'"{value}" is not a time above zero. Write seconds, or a unit as in 90s, 10m or 2h')
    return seconds


def _repeats(value: object) -> int | str:
    written = str(value).strip().lower()
    if written == AUTO:
        return AUTO
    if re.fullmatch(r"\+?\d{1,9}(\.0*)?", written) and 1 <= float(written) <= MAX_REPEATS:
        return int(float(written))
    raise ValueError(f'"{written[:40]}" is not a number of repeats. Write 1 to {MAX_REPEATS}, or {AUTO}')


def _objectives(value: object) -> list[str]:
    if value is None:
        return []
    return [str(objective) for objective in slo.parse_all(value)]


Levels = Annotated[list[_Item], Field(min_length=1), BeforeValidator(_levels, json_schema_input_type=Any)]
"""One value or several, each of which gets a run."""
NOT_BOOLEAN = BeforeValidator(_refuse_boolean)
"""It goes after a key's bounds. Bounds that come later are lost to the JSON Schema."""
Count = Annotated[int, Field(ge=0, le=MAX_COUNT), NOT_BOOLEAN]
Streams = Annotated[int, Field(ge=1, le=MAX_STREAMS), NOT_BOOLEAN]
Tokens = Annotated[int, Field(ge=0, le=MAX_TOKENS), NOT_BOOLEAN]
SomeTokens = Annotated[int, Field(ge=1, le=MAX_TOKENS), NOT_BOOLEAN]
Rate = Annotated[float, Field(ge=MIN_RATE, le=MAX_RATE), NOT_BOOLEAN]
Length = Annotated[int | str, PlainValidator(_length, json_schema_input_type=int | str)]
ImageSize = Annotated[str, PlainValidator(_image_size, json_schema_input_type=int | str)]
BatchSize = Annotated[int, Field(ge=1, le=8192), NOT_BOOLEAN]
Share = Annotated[float, PlainValidator(_share, json_schema_input_type=float | str)]
Seconds = Annotated[float, PlainValidator(_seconds, json_schema_input_type=float | str)]
Percent = Annotated[float, PlainValidator(percentages.read, json_schema_input_type=float | str)]
Repeats = Annotated[
    int | Literal["auto"], PlainValidator(_repeats, json_schema_input_type=int | Literal["auto"])
]
Slos = Annotated[
    list[str],
    PlainValidator(_objectives, json_schema_input_type=str | list[str] | dict[str, str | float]),
]
