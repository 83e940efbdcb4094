"""Doubts: what is probably a mistake, but could also stand in a sound report.

A check states its doubt and goes on. Whoever listens decides what follows: a build does so by its `rules`,
and the command line prints a warning. In a script or a notebook it is a Python warning.
"""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from benchtrail.errors import CheckFailed

_PACKAGE = str(Path(__file__).parent)


class Doubt(CheckFailed):
    """Its remedy says both how to correct the mistake, and how to say that it is none."""

    def at(self, where: str) -> Doubt:
        return Doubt(self.what, self.remedy, where)


Listener = Callable[[Doubt], None]


def _warn(doubt: Doubt) -> None:
    """At the line of the caller's own code."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(str(doubt), stacklevel=level)


_listener: ContextVar[Listener] = ContextVar("listener", default=_warn)


def state(doubt: Doubt) -> None:
    _listener.get()(doubt)


@contextmanager
def heard_by(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def ignore(doubt: Doubt) -> None:
    """A listener for what benchtrail computes of its own accord, such as the page of a run."""
