"""Potential flow around the parts of a view: what enters each cell leaves it, unless the cell is a source.

The problem is linear, so it is solved once for the chassis fans and once for the card's, and every
setting is a weighted sum of the two.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchtrail.airflow.scene import Role, View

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
    rows, columns = view.shape
    x = view.left + (np.arange(columns) + 0.5) * view.cell
    y = (np.arange(rows)[:, None] + 0.5) * view.cell
    roles = np.zeros(view.shape, np.int64)
    along, across = np.ones(view.shape), np.ones(view.shape)
    covered = []
    for part in view.parts:
        dx, dy = 2 * (x - part.x) / part.width - 1, 2 * (y - part.y) / part.height - 1
        inside = np.hypot(dx, dy) < 1 if part.disc else np.maximum(abs(dx), abs(dy)) < 1
        is_open = part.role != Role.SOLID
        roles[inside], along[inside], across[inside] = part.role, part.along * is_open, part.across * is_open
        covered.append(inside)

    sources, heat = np.zeros((rows, columns, 2)), np.zeros(view.shape)
    for part, inside in zip(view.parts, covered, strict=True):
        if (cells := inside & (roles != Role.SOLID)).any():
            sources[cells] += np.array([part.chassis, part.card]) / cells.sum()
            heat[cells] += part.heat / cells.sum()

    east = np.pad(np.minimum(along[:, :-1], along[:, 1:]), ((0, 0), (1, 1)))
    south = np.pad(np.minimum(across[:-1], across[1:]), ((1, 1), (0, 0)))
    pressure = _pressure(east, south, sources)
    chassis, card = (
        Field(
            -east * np.diff(p, axis=1, prepend=0, append=0), -south * np.diff(p, axis=0, prepend=0, append=0)
        )
        for p in np.moveaxis(pressure, 2, 0)
    )
    return Flow(roles, heat, chassis, card)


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
