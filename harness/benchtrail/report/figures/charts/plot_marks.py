"""What a plot is to draw, in the units of its axes."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Label:
    text: str
    mark: str
    """What it stands for: an `svg.point` or an `svg.printed_point`."""
    is_value: bool = False
    """A value is never shortened."""


@dataclass(frozen=True)
class Dot:
    x: float
    """On an axis of categories, the index of one."""
    y: float
    slot: int
    index: int
    """Among the figure's points."""
    x_ends: tuple[float, ...] = ()
    y_ends: tuple[float, ...] = ()
    x_open_side: int = 0
    y_open_side: int = 0
    """As `Value.open_side`."""
    label: Label | None = None
    comes_first: bool = False
    """Where there is no room for every label."""
    is_hollow: bool = False
    is_ringed: bool = False


@dataclass(frozen=True)
class Line:
    corners: list[tuple[float, float]]
    color: str
    width_px: float = 2.25
    is_stepped: bool = False


@dataclass(frozen=True)
class Rule:
    y: float
    label: Label


@dataclass
class Panel:
    title: str
    dots: list[Dot] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)

    @property
    def xs(self) -> list[float]:
        return [x for dot in self.dots for x in (dot.x, *dot.x_ends)] + [x for x, _ in self._corners]

    @property
    def ys(self) -> list[float]:
        return [y for dot in self.dots for y in (dot.y, *dot.y_ends)] + [y for _, y in self._corners]

    @property
    def _corners(self) -> list[tuple[float, float]]:
        return [corner for line in self.lines for corner in line.corners]
