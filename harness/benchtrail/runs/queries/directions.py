"""Which way is good for each metric of a comparison."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.doubts import Doubt
from benchtrail.runs.selection import Selection

Directions = str | Mapping[str, str]
"""One for all metrics that have none of their own, or one for each metric by its name."""


def directions_of(better: Directions, names: Sequence[str], runs: Selection) -> dict[str, str]:
    """For each of these names: "higher", "lower", or empty where it is not known."""
    own = {name: _own_direction(name, runs) for name in names}
    asked = {name: runs.asked_direction(name, better or None) for name in names}
    if isinstance(better, Mapping):
        return {name: asked[name] or own[name] for name in names}
    if better:
        _doubt_one_for_all(better, own)
    return {name: own[name] or better for name in names}


def _doubt_one_for_all(better: str, own: Mapping[str, str]) -> None:
    lacking = [name for name, direction in own.items() if not direction]
    first = next(iter(lacking or own))
    remedy = f'Name each metric: better={{"{first}": "{better}"}} in a page, or --better {first}={better}.'
    if len({metrics.split(name)[0] for name in lacking}) > 1:
        doubts.state(Doubt(f'"{better}" is taken to be better for all of {", ".join(lacking)}.', remedy))
    elif not lacking and better not in own.values():
        doubts.state(Doubt(f'"{better}" has no effect, since {first} has a direction of its own.', remedy))


def _own_direction(name: str, runs: Selection) -> str:
    directions = (run.value(name).better for run in runs)
    return next(filter(None, directions), "")
