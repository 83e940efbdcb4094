"""The polite ways of ending the harness: Ctrl-C, SIGTERM and a closed terminal."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType


def interruptible() -> AbstractContextManager[None]:
    """Within it each raises KeyboardInterrupt, so that runs are sealed and engines stopped on the way out."""
    return _handled_by(signal.default_int_handler)


def ignored() -> AbstractContextManager[None]:
    """For the way out, which a second Ctrl-C must not cut short."""
    return _handled_by(signal.SIG_IGN)


@contextmanager
def deferred() -> Iterator[list[int]]:
    """Holds a signal back until the block ends, and gives those that have come so far.

    An exception in the midst of a request, or of starting a thread, would leave either unfit for the way out.
    """
    received: list[int] = []
    with _handled_by(lambda number, _: received.append(number)):
        yield received
    if received:
        signal.raise_signal(received[0])


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], object] | signal.Handlers) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup a hang-up is ignored, and must stay so.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers.clear()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
