"""Whether a column with a unit looks like something that was set, and not measured. It is a guess."""

from __future__ import annotations

import re
from collections.abc import Sequence

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.readers.tables.headings import Heading

_SETTING_WORDS = set(
    "context ctx batch ubatch seq sequence depth window chunk block threads workers users clients streams "
    "concurrency concurrent parallel slots layers ngl gpus cores nodes replicas bits duty isl osl offered "
    "arrival resolution".split()
)
# "Batch size" is a setting, and "batch time" is not.
_NEUTRAL_WORDS = set(
    "n no num number of count size length len tokens max gpu cpu fan model load rate request requests tensor".split()
)
_LAST_WORDS = ("limit", "cap", "budget", "target", "setting", "setpoint", "timeout")
_INPUT_WORDS = {"prompt", "input"}
_MOST_STEPS = 8


def looks_chosen(column: Heading, numbers: Sequence[float]) -> bool:
    """`numbers` are its cells in rows that have equal labels."""
    steps = sorted(set(numbers))
    if len(steps) < 2:
        return False
    words = re.findall(r"[^\W_]+", column.name) or [""]
    if _names_a_setting(words):
        return True
    if not _could_be_steps(steps):
        return False
    spread = steps[-1] / max(steps[0], 1)
    if column.unit == "tok":
        # A server counts a few tokens more than were asked for, so a prompt's length need not be round.
        return all(map(_is_round, steps)) or (spread >= 4 and not _INPUT_WORDS.isdisjoint(words))
    if column.unit == "req/s":
        return spread >= 2 and len(steps) > 2
    return spread >= 4 and steps[-1] >= 8 and all(map(_is_power_of_two, steps)) and not _is_result(column)


def is_grid(column: Heading, numbers_by_run: Sequence[Sequence[float]]) -> bool:
    """Whether several runs go through the very same round numbers, as measurements would not."""
    steps = {tuple(sorted(set(numbers))) for numbers in numbers_by_run}
    if len(numbers_by_run) < 2 or len(steps) > 1 or _is_result(column):
        return False
    (shared,) = steps
    return len(shared) > 1 and _could_be_steps(shared) and all(map(_is_round, shared))


def _names_a_setting(words: list[str]) -> bool:
    telling = set(words) - _NEUTRAL_WORDS
    return words[-1] in _LAST_WORDS or (bool(telling) and telling <= _SETTING_WORDS)


def _could_be_steps(steps: Sequence[float]) -> bool:
    return len(steps) <= _MOST_STEPS and all(step >= 0 and step % 1 == 0 for step in steps)


def _is_result(column: Heading) -> bool:
    unit = column.unit or ""
    is_time_or_pace = units.convertible(unit, "s") or units.convertible(unit, "tok/s")
    return is_time_or_pace or bool(metrics.lookup(column.name).better)


def _is_round(number: float) -> bool:
    return number % 32 == 0 or number % 25 == 0


def _is_power_of_two(number: float) -> bool:
    return int(number).bit_count() == 1
