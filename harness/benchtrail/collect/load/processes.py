"""Runs the shards of a run in processes of their own.

Each gets its shard and then the starting time on stdin, and answers on stdout. The end of its stdin stops
it, so however the harness dies, no worker stays behind.
"""

from __future__ import annotations

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO, Any

from benchtrail.collect.load.shard import Finished, Link, Outcome, Shard
from benchtrail.collect.load.worker import work
from benchtrail.collect.wire.call import clock

_READY = "ready"
_HEAD_START = 20_000


def work_apart(shards: Sequence[Shard], link: Link) -> list[Outcome]:
    """Gives fewer outcomes than shards if a worker died; the others are then stopped."""
    news: queue.SimpleQueue[Any] = queue.SimpleQueue()
    outcomes: list[Outcome] = []
    with ExitStack() as stack:
        inputs = [_launch(shard, news, stack) for shard in shards]
        ready = ended = 0
        while ended < len(shards):
            with suppress(queue.Empty):
                match news.get(timeout=0.01):
                    case list(records):
                        link.emit(records)
                    case Outcome() as outcome:
                        outcomes.append(outcome)
                    case None:
                        ended += 1
                    case _:
                        if (ready := ready + 1) == len(shards):
                            start = clock() + _HEAD_START
                            for pipe in inputs:
                                _tell(pipe, start)
            if link.stopped() or ended > len(outcomes) or any(outcome.gave_up for outcome in outcomes):
                for pipe in inputs:
                    _close(pipe)
    return outcomes


def _launch(shard: Shard, news: queue.SimpleQueue[Any], stack: ExitStack) -> IO[bytes]:
    # In a session of its own, Ctrl-C reaches it only by way of the harness.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    listener = threading.Thread(target=_listen, args=(process.stdout, news), daemon=True)
    listener.start()
    stack.callback(listener.join)
    stack.callback(process.wait)
    stack.callback(_close, process.stdin)
    _tell(process.stdin, shard)
    return process.stdin


def _listen(pipe: IO[bytes], news: queue.SimpleQueue[Any]) -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            news.put(pickle.load(pipe))
    news.put(None)


def _tell(pipe: IO[bytes], message: object) -> None:
    """A pipe whose other end is gone takes nothing, and the reading side then finds that out."""
    with suppress(OSError, ValueError):
        pipe.write(pickle.dumps(message))
        pipe.flush()


def _close(pipe: IO[bytes]) -> None:
    with suppress(OSError):
        pipe.close()


class _ToHarness(Link):
    def __init__(self, orders: queue.SimpleQueue[Any]) -> None:
        super().__init__()
        self._orders = orders
        self._stopped = False

    def ready(self) -> int:
        _tell(sys.stdout.buffer, _READY)
        start = None if self._stopped else self._orders.get()
        self._stopped = start is None
        return int(start or clock())

    def emit(self, records: list[Finished]) -> None:
        _tell(sys.stdout.buffer, records)

    def stopped(self) -> bool:
        # But for the starting time, which `ready` takes, the only order is the end of stdin.
        self._stopped = self._stopped or not self._orders.empty()
        return self._stopped


def _serve() -> None:
    orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, orders), daemon=True).start()
    if shard := orders.get():
        _tell(sys.stdout.buffer, work(shard, _ToHarness(orders)))
    # An orderly exit would wait for the lock on stdin, which the listening thread holds.
    os._exit(0)


if __name__ == "__main__":
    _serve()
