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

_SPENT_SHARE = 1e-4
"""A path ends when no more than this is left of its air."""
_FOREVER = 1e12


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
    paths = np.arange(len(x))
    left = np.ones(len(x))
    column = x.astype(np.int64)
    row = y.astype(np.int64)
    # From here on, x and y are positions within the cell.
    x = x - column
    y = y - row
    for _ in range(4 * sum(flow.roles.shape)):
        west, east, north, south = _faces(flow, row, column, ratio)
        speed_x, time_x = _exit(x, west, east)
        speed_y, time_y = _exit(y, north, south)
        time = np.minimum(np.minimum(time_x, time_y), _FOREVER)
        x = _moved(x, speed_x, east - west, time)
        y = _moved(y, speed_y, south - north, time)
        taken = -left * np.expm1(np.minimum(east - west + south - north, 0) * time)
        yield Hop(paths, column + x, row + y, flow.roles[row, column], taken)

        step_x = np.where(time_x == time, np.sign(speed_x), 0).astype(np.int64)
        step_y = np.where(time_x > time_y, np.sign(speed_y), 0).astype(np.int64)
        going = (left - taken > _SPENT_SHARE) & (time < _FOREVER)
        if not going.any():
            return
        paths = paths[going]
        column = (column + step_x)[going]
        row = (row + step_y)[going]
        x = (x - step_x)[going]
        y = (y - step_y)[going]
        ratio = ratio[going]
        left = (left - taken)[going]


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


def _faces(
    flow: Flow, row: NDArray[np.int64], column: NDArray[np.int64], ratio: Array
) -> tuple[Array, Array, Array, Array]:
    """The flow through the west, east, north and south faces of each cell."""
    return (
        flow.chassis.u[row, column] + ratio * flow.card.u[row, column],
        flow.chassis.u[row, column + 1] + ratio * flow.card.u[row, column + 1],
        flow.chassis.v[row, column] + ratio * flow.card.v[row, column],
        flow.chassis.v[row + 1, column] + ratio * flow.card.v[row + 1, column],
    )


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
