"""A 2U server in millimetres, from above and in section. The solver and the drawing both read this.

x runs from the front to the rear. y runs down the page: across the chassis, or from the lid to the floor.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

LENGTH = 700
WIDTH = 434
HEIGHT = 87.5
CUT = 91
"""Where the section crosses the view from above: through the first CPU and the card's fans."""
# How the host's power is assumed to divide.
DRIVE_HEAT = 0.15
CPU_HEAT = 0.65
DIMM_HEAT = 0.2


class Role(IntEnum):
    """What a cell does to the air. sim/flow.js has the same numbers."""

    OPEN = 0
    SOLID = 1
    INLET = 2
    VENT = 3
    INTAKE = 4
    EXHAUST = 5
    SIDE = 6
    """Air leaves the plane of the section here, toward riser 2."""


@dataclass(frozen=True)
class Part:
    """A rectangle of the scene. Later parts cover earlier ones."""

    kind: str
    x: float
    y: float
    width: float
    height: float
    role: Role = Role.OPEN
    along: float = 1
    """How easily air passes from front to rear, where open space is 1."""
    across: float = 1
    chassis: float = 0
    """The share of the chassis fans' flow that appears here; negative where it vanishes."""
    card: float = 0
    """The same for the flow of the card's fans."""
    heat: float = 0
    """The share of the host's power that the air picks up here."""
    disc: bool = False


@dataclass(frozen=True)
class View:
    name: str
    left: float
    right: float
    height: float
    cell: float
    parts: tuple[Part, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return round(self.height / self.cell), round((self.right - self.left) / self.cell)


def _solid(kind: str, x: float, y: float, width: float, height: float) -> Part:
    return Part(kind, x, y, width, height, Role.SOLID)


def _lanes(kind: str, x: float, y: float, width: float, height: float, ease: float, heat: float = 0) -> Part:
    return Part(kind, x, y, width, height, along=ease, across=0, heat=heat)


def _vent(y: float, height: float, share: float, cell: float) -> tuple[Part, Part]:
    # A vent resists far more than the space before it, so it passes a fixed share of the chassis flow.
    return (
        _lanes("vent", LENGTH, y, 28, height, 1),
        Part("room", LENGTH + 28 - cell, y, cell, height, Role.VENT, across=0, chassis=-share),
    )


PLAN = View(
    "plan",
    -21,
    LENGTH + 28,
    WIDTH,
    7,
    (
        Part("room", -21, 0, 7, WIDTH, Role.INLET, chassis=1),
        Part("drive-bay", 7, 0, 105, WIDTH, heat=DRIVE_HEAT),
        *(_solid("drive", 7, y, 105, 14) for y in range(0, WIDTH, 21)),
        _solid("fan-wall", 154, 0, 42, WIDTH),
        *(_lanes("fan", 154, y, 42, 56, 1) for y in range(14, WIDTH - 56, 70)),
        *(_lanes("cables", 252, y, 133, 21, 0.2) for y in (0, 413)),
        *(_lanes("dimms", 252, y, 133, 49, 0.5, DIMM_HEAT / 4) for y in (21, 168, 217, 364)),
        *(_lanes("cpu", 266, y, 105, 98, 0.35, CPU_HEAT / 2) for y in (70, 266)),
        _lanes("psu", 504, 322, 196, 112, 0.5),
        *(_solid("riser", 490, y, 210, 7) for y in (0, 315)),
        # Air reaches the card's fans from beneath, by way of its tail; the shroud closes its long edges.
        Part("card", 462, 35, 238, 112),
        *(_solid("shroud", 462, y, 238, 14) for y in (35, 133)),
        Part("edge", 469, 140, 196, 7, Role.EXHAUST, along=0, card=0.75),
        Part("edge", 469, 35, 196, 7, Role.EXHAUST, along=0, card=0.25),
        *(Part("card-fan", x, 49, 84, 84, Role.INTAKE, card=-0.5, disc=True) for x in (483, 588)),
        _solid("room", LENGTH, 0, 28, WIDTH),
        *_vent(322, 112, 0.3, 7),
        *_vent(154, 154, 0.55, 7),
        *_vent(56, 70, 0.08, 7),
        *_vent(7, 28, 0.07, 7),
    ),
)

SECTION = View(
    "section",
    238,
    LENGTH + 28,
    HEIGHT,
    3.5,
    (
        # What the card blows out of the plane is made good by air from upstream.
        Part("room", 238, 0, 3.5, 84, Role.INLET, chassis=1, card=0.5, heat=DRIVE_HEAT),
        _solid("board", 238, 84, LENGTH - 238, 3.5),
        _lanes("cpu", 266, 7, 105, 66.5, 0.5, CPU_HEAT + DIMM_HEAT),
        _solid("socket", 266, 73.5, 105, 10.5),
        # Air drags along the card. Without this it would turn the tail's corners at any speed.
        Part("drag", 451.5, 17.5, 248.5, 49, along=0.6, across=0.6),
        Part("drag", 455, 21, 245, 42, along=0.35, across=0.35),
        Part("drag", 458.5, 21, 21, 42, along=0.12, across=0.12),
        _solid("card", 462, 24.5, 238, 35),
        Part("edge", 469, 24.5, 196, 3.5, Role.EXHAUST, along=0, card=1),
        *(Part("card-fan", x, 56, 84, 3.5, Role.INTAKE, along=0, card=-0.5) for x in (483, 588)),
        Part("side", 574, 0, 119, 17.5, Role.SIDE, chassis=-0.25, card=-0.5),
        _solid("room", LENGTH, 0, 28, HEIGHT),
        *_vent(3.5, 17.5, 0.4, 3.5),
        *_vent(63, 17.5, 0.35, 3.5),
    ),
)
