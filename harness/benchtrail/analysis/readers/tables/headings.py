"""What a table's headings mean: `TTFT p50 (MS)` is the metric `ttft.p50` in ms."""

from __future__ import annotations

import re
from dataclasses import dataclass

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.errors import UserError

TEXT = "text"

_MOST_CHARACTERS = 200
_WITH_UNIT = re.compile(
    r"(?P<name>[^\[\]]*)\[(?P<square>[^\[\]]*)\]|(?P<words>.+)\((?P<round>[^()]+)\)", re.S
)
_STATISTIC_WORDS = {"median": "p50", "avg": "mean", "average": "mean", "std": "stdev", "stddev": "stdev"}
# Letter case carries no meaning in these. It does in mW and MW, or in Mb and MB, which stay as written.
_ANY_CASE = {
    symbol.lower(): symbol
    for symbol in "ns us µs ms msec s sec second seconds min minutes h Hz kHz MHz GHz KiB MiB GiB TiB bytes "
    "J kJ Wh kWh W kW tok token tokens req requests °C degC C count percent x LFM text".split()
}
_LOWER_CASE = {"kb": "kB", "KB": "kB", "mb": "MB", "gb": "GB", "tb": "TB", "μs": "µs", "ΜS": "µs"}


@dataclass(frozen=True)
class Heading:
    name: str
    unit: str | None
    """None for a label, and "text" for a note."""

    @property
    def is_metric(self) -> bool:
        return self.unit not in (None, TEXT)


def split_unit(heading: str) -> tuple[str, str | None]:
    """The words of a heading, and what its last brackets hold."""
    match = _WITH_UNIT.fullmatch(heading) if len(heading) <= _MOST_CHARACTERS else None
    if not match:
        return heading, None
    words, unit = (match["words"], match["round"]) if match["round"] else (match["name"], match["square"])
    return words.strip(), unit.strip()


def has_unit(heading: str) -> bool:
    words, unit = split_unit(heading)
    return bool(words) and unit is not None and len(unit) <= 40


def unit_named(written: str) -> str:
    """The project's spelling of a unit in any letter case."""
    if written.lower() == "t/s":
        return "tok/s"
    symbols = (symbol.strip() for symbol in written.split("/"))
    return units.normal("/".join(_ANY_CASE.get(s.lower()) or _LOWER_CASE.get(s, s) for s in symbols))


def column(heading: str, holds_words: bool, where: str) -> Heading:
    """`holds_words` says that no cell below is a number, which makes `model (quantised)` a label."""
    words, written = split_unit(heading)
    unit = None if written is None else unit_named(written)
    known = unit == TEXT or (written or "").lower() in _ANY_CASE or _metric_name(words) in metrics.METRICS
    if heading.endswith(")") and holds_words and not known:
        words, unit = heading, None
    if not words or len(words) > _MOST_CHARACTERS or "[" in words or "]" in words:
        raise UserError(
            f'the heading "{heading[:60]}" cannot be read.', 'Write "name" or "name [unit]".', where
        )
    name = _metric_name(words)
    metric, statistic = metrics.split(name)
    if unit is None and (name in ("id", "study", "table") or metric in metrics.METRICS):
        raise UserError(
            f'"{heading}" cannot be a label: that name is taken.',
            "If it is a metric, add its unit in brackets; otherwise rename the column.",
            where,
        )
    if unit in (None, TEXT):
        return Heading(_joined(words), unit)
    if not metric or (statistic and not metrics.is_statistic(statistic)):
        raise UserError(
            f'"{statistic}" in "{heading}" is not a statistic.',
            f"Use one of {', '.join(metrics.STATISTICS)}, or a name without a dot.",
            where,
        )
    return Heading(metrics.join(metric, statistic), unit)


def _joined(words: str) -> str:
    return "_".join(words.lower().replace(". ", " ").split())


def _metric_name(words: str) -> str:
    """A statistic may stand apart from any metric, and be joined to either end of a built-in one."""
    name = _joined(words)
    if name in metrics.METRICS:
        return name
    first, _, rest = name.partition("_")
    start, _, last = name.rpartition("_")
    metric, _, dotted = name.partition(".")
    apart = words.lower().split()[-1:] == [last] and last != "n"
    for candidate, word, allowed in (
        (start, last.strip("()"), start in metrics.METRICS or (start and apart)),
        (rest, first, rest in metrics.METRICS),
        (metric, dotted, True),
    ):
        if allowed and metrics.is_statistic(statistic := _STATISTIC_WORDS.get(word, word)):
            return f"{candidate}.{statistic}"
    return name
