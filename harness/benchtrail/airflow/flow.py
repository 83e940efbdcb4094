"""Potential flow around the parts of a view: what enters each cell leaves it, unless the cell is a source.

The problem is linear, so it is solved once for the chassis fans and once for the card's, and every
setting is a weighted sum of the two.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchtrail.airflow.scene import Part, Role, View

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Field:
    """Flow through the faces of the cells: `u` rearward, with one more column, and `v` down the page."""

    u: Array
    v: Array

    @property
    def source(self) -> Array:
        """What each cell adds to the flow."""
        return np.diff(self.u, axis=1) + np.diff(self.v, axis=0)


@dataclass(frozen=True)
class Flow:
    """A solved view. Each field carries a total flow of one."""

    roles: NDArray[np.int64]
    heat: Array
    chassis: Field
    card: Field


def solve(view: View) -> Flow:
    covered = [_cells_under(part, view) for part in view.parts]
    roles = np.zeros(view.shape, np.int64)
    along = np.ones(view.shape)
    across = np.ones(view.shape)
    for part, inside in zip(view.parts, covered, strict=True):
        is_open = part.role != Role.SOLID
        roles[inside] = part.role
        along[inside] = part.along if is_open else 0
        across[inside] = part.across if is_open else 0

    # The last axis has the chassis fans' source, and then the card's.
    sources = np.zeros((*view.shape, 2))
    heat = np.zeros(view.shape)
    for part, inside in zip(view.parts, covered, strict=True):
        cells = inside & (roles != Role.SOLID)
        if cells.any():
            sources[cells] += np.array([part.chassis, part.card]) / cells.sum()
            heat[cells] += part.heat / cells.sum()

    east = np.pad(np.minimum(along[:, :-1], along[:, 1:]), ((0, 0), (1, 1)))
    south = np.pad(np.minimum(across[:-1], across[1:]), ((1, 1), (0, 0)))
    pressure = _pressure(east, south, sources)
    chassis = _field(east, south, pressure[:, :, 0])
    card = _field(east, south, pressure[:, :, 1])
    return Flow(roles, heat, chassis, card)


def _cells_under(part: Part, view: View) -> NDArray[np.bool_]:
    rows, columns = view.shape
    x = view.left + (np.arange(columns) + 0.5) * view.cell
    y = (np.arange(rows)[:, None] + 0.5) * view.cell
    # From -1 to 1 within the part.
    dx = 2 * (x - part.x) / part.width - 1
    dy = 2 * (y - part.y) / part.height - 1
    distance: Array = np.hypot(dx, dy) if part.disc else np.maximum(abs(dx), abs(dy))
    return distance < 1


def _field(east: Array, south: Array, pressure: Array) -> Field:
    u = -east * np.diff(pressure, axis=1, prepend=0, append=0)
    v = -south * np.diff(pressure, axis=0, prepend=0, append=0)
    return Field(u, v)


def _pressure(east: Array, south: Array, sources: Array) -> Array:
    """Solves the balance of every cell directly, a column of cells at a time (block tridiagonal)."""
    total = east[:, :-1] + east[:, 1:] + south[:-1] + south[1:]
    diagonal = np.where(total > 0, total, 1)
    # Only differences of pressure matter, so one open cell is tied to zero.
    diagonal.flat[np.argmax(total)] += 1
    inverses: list[Array] = []
    pressure = sources.copy()
    for column in range(sources.shape[1]):
        between = south[1:-1, column]
        block = np.diag(diagonal[:, column]) - np.diag(between, 1) - np.diag(between, -1)
        if column:
            link = east[:, column, None]
            block -= link * inverses[-1] * link.T
            pressure[:, column] += link * pressure[:, column - 1]
        inverses.append(np.linalg.inv(block))
        pressure[:, column] = inverses[-1] @ pressure[:, column]
    for column in reversed(range(sources.shape[1] - 1)):
        pressure[:, column] += inverses[column] @ (east[:, column + 1, None] * pressure[:, column + 1])
    return pressure
