"""The two axes of a plot: their ranges, ticks and titles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from benchtrail.analysis.records.codec import Json
from benchtrail.report.figures import layers, style, text_width
from benchtrail.report.figures.scale import Scale

_MOST_LEVELS_AS_TICKS = 12
_SIDE_ROOM_PX = 16
_HEADROOM_PX = 20
_LOG_ROOM_PX = 8
_PX_PER_SLANTED_NAME = 20
_PX_PER_Y_TICK = 45


@dataclass(frozen=True)
class XAxis:
    title: str
    log: bool = False
    zero: bool = False
    categories: Sequence[str] = ()
    has_levels: bool = False
    """Whether its numbers are settings, which make the best ticks."""

    def scale(self, numbers: Sequence[float], length_px: int) -> Scale:
        if self.categories:
            return Scale(-0.5, len(self.categories) - 0.5, length_px)
        scale = Scale.holding(numbers, length_px, log=self.log, zero=self.zero)
        starts_at_zero = self.zero and scale.low == 0
        return scale.padded(0 if starts_at_zero else _SIDE_ROOM_PX, _SIDE_ROOM_PX)

    def encoding(self, scale: Scale, levels: Sequence[float]) -> Json:
        title = layers.axis_title(self.title, scale.length_px)
        if self.categories:
            return self._of_categories(scale.length_px) | {"title": title}
        most_ticks = max(int(scale.length_px + style.Y_AXIS_PX) // style.PX_PER_TICK, 4)
        ticks = {"values": levels, "tickCount": 100} if self.has_levels and are_few_and_whole(levels) else {}
        return scale.encoding(most_ticks, title=title, grid=False, labelFlush=False, **ticks)

    def _of_categories(self, length_px: float) -> Json:
        names = list(self.categories)
        px_per_name = length_px / len(names)
        shown = names[:: math.ceil(_PX_PER_SLANTED_NAME / px_per_name)]
        widest = max(text_width.px(name, style.AXIS_FONT_PX) for name in shown)
        axis = {"values": shown, "labelAngle": 0 if widest + 4 < px_per_name else -35, "labelLimit": 140}
        return {"type": "nominal", "scale": {"type": "point", "domain": names, "padding": 0.5}, "axis": axis}


@dataclass(frozen=True)
class YAxis:
    title: str
    log: bool = False
    zero: bool = True
    has_labels: bool = False
    """Labels need room above the highest point."""
    is_a_share: bool = False

    def scale(self, numbers: Sequence[float], length_px: int) -> Scale:
        if self.is_a_share:
            return Scale(0, 1, length_px)
        scale = Scale.holding(numbers, length_px, log=self.log, zero=self.zero)
        if self.has_labels:
            starts_at_zero = self.zero and scale.low == 0
            return scale.padded(0 if starts_at_zero else _HEADROOM_PX, _HEADROOM_PX)
        return scale.padded(_LOG_ROOM_PX, _LOG_ROOM_PX) if self.log else scale.rounded()

    def encoding(self, scale: Scale, *, titled: bool) -> Json:
        title = layers.axis_title(self.title, scale.length_px) if titled else None
        most_ticks = min(round(scale.length_px / _PX_PER_Y_TICK) + 1, 5)
        shares = {"format": ".0%", "values": [0, 0.25, 0.5, 0.75, 1]} if self.is_a_share else {}
        return scale.encoding(most_ticks, title=title, domain=False, ticks=False, labelSeparation=0, **shares)


def are_few_and_whole(levels: Sequence[float]) -> bool:
    return len(levels) <= _MOST_LEVELS_AS_TICKS and all(level % 1 == 0 for level in levels)


def keep_doubling(levels: Sequence[float]) -> bool:
    """Such levels, as those of a concurrency sweep, are evenly spaced on a log scale."""
    if len(levels) < 3 or not are_few_and_whole(levels):
        return False
    return all(0 < level * 2 <= following for level, following in pairwise(levels))
