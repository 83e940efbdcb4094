"""Follows air through a solved view, exactly, from one cell face to the next (Pollock's method).

Within a cell each component of the velocity is linear between its two faces. A solid's faces carry
nothing, so no path can enter one. Positions are in cells.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchtrail.airflow.flow import Array, Flow
from benchtrail.airflow.scene import Role

_SPENT = 1e-4


class Hop(NamedTuple):
    """One cell crossed by each path that is still going."""

    paths: NDArray[np.int64]
    x: Array
    y: Array
    role: NDArray[np.int64]
    taken: Array
    """The share of the path's air that a sink in this cell took."""


def hops(flow: Flow, x: Array, y: Array, ratio: Array) -> Iterator[Hop]:
    """`ratio` is the card's flow over the chassis flow, for each path."""
    paths, left = np.arange(len(x)), np.ones(len(x))
    column, row = x.astype(np.int64), y.astype(np.int64)
    x, y = x - column, y - row
    for _ in range(4 * sum(flow.roles.shape)):
        west, east = (flow.chassis.u[row, c] + ratio * flow.card.u[row, c] for c in (column, column + 1))
        north, south = (flow.chassis.v[r, column] + ratio * flow.card.v[r, column] for r in (row, row + 1))
        (speed_x, time_x), (speed_y, time_y) = _exit(x, west, east), _exit(y, north, south)
        time = np.minimum(np.minimum(time_x, time_y), 1e12)
        x, y = _moved(x, speed_x, east - west, time), _moved(y, speed_y, south - north, time)
        taken = -left * np.expm1(np.minimum(east - west + south - north, 0) * time)
        yield Hop(paths, column + x, row + y, flow.roles[row, column], taken)
        step_x = np.where(time_x == time, np.sign(speed_x), 0).astype(np.int64)
        step_y = np.where(time_x > time_y, np.sign(speed_y), 0).astype(np.int64)
        going = (left - taken > _SPENT) & (time < 1e12)
        if not going.any():
            return
        paths, column, row = paths[going], (column + step_x)[going], (row + step_y)[going]
        x, y, ratio, left = (x - step_x)[going], (y - step_y)[going], ratio[going], (left - taken)[going]


def reingested(flow: Flow, ratios: Array, paths: int = 2000) -> Array:
    """The share of the card's exhaust that returns to its intake, at each ratio."""
    x, y = starts(flow.card.source * (flow.roles == Role.EXHAUST), paths)
    returned = np.zeros(paths * len(ratios))
    for hop in hops(flow, np.tile(x, len(ratios)), np.tile(y, len(ratios)), np.repeat(ratios, paths)):
        returned[hop.paths] += hop.taken * (hop.role == Role.INTAKE)
    shares: Array = returned.reshape(len(ratios), paths).mean(axis=1)
    return shares


def starts(source: Array, count: int) -> tuple[Array, Array]:
    """Points spread evenly through what a source gives out, the same every time."""
    cells = np.flatnonzero(source > 0)
    edges = np.concatenate([[0], np.cumsum(source.flat[cells])])
    place = np.interp((np.arange(count) + 0.5) / count * edges[-1], edges, np.arange(len(edges)))
    row, column = np.divmod(cells[place.astype(np.int64)], source.shape[1])
    return column + place % 1, row + (0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1


def _exit(position: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The speed along one axis, and the time to the face ahead: infinite if the air stops short of it."""
    speed = low + (high - low) * position
    ahead = np.where(speed > 0, high, low)
    distance = (speed > 0) - position
    with np.errstate(all="ignore"):
        change = ahead / speed - 1
        time = distance / speed * np.where(abs(change) < 1e-9, 1, np.log1p(change) / change)
    return speed, np.where(speed * ahead > 0, time, np.inf)


def _moved(position: Array, speed: Array, gradient: Array, time: Array) -> Array:
    growth = np.minimum(gradient * time, 50)
    with np.errstate(all="ignore"):
        factor = np.where(abs(growth) < 1e-9, 1, np.expm1(growth) / growth)
    return np.clip(position + speed * time * factor, 0, 1)
