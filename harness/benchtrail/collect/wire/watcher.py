"""Which sockets to read next.

Chunks that wait in a socket are read together and share the last one's stamp. A client that falls behind
can afford that in the middle of a reply, but not for the first token, so those sockets jump the queue.
"""

from __future__ import annotations

import select
import socket
import sys
import time
from typing import Any

READABLE, WRITABLE = 1, 4
"""The same bits in poll and in epoll."""
SOCKETS_PER_TURN = 128
"""So many sockets take about two milliseconds to read."""


class Watcher:
    """Outside Linux there are no kernel stamps to protect, and every socket is read in each turn."""

    def __init__(self) -> None:
        self._linux = sys.platform == "linux"
        poller = select.epoll if self._linux else select.poll
        self._all: Any = poller()
        self._urgent: Any = poller()
        self.urgent_count = 0
        self.behind = False
        """The last turn left sockets waiting."""

    def add(self, connection: socket.socket) -> None:
        self._all.register(connection, WRITABLE)

    def change(self, connection: socket.socket, events: int) -> None:
        self._all.modify(connection, events)

    def remove(self, connection: socket.socket) -> None:
        self._all.unregister(connection)

    def set_urgent(self, connection: socket.socket, urgent: bool) -> None:
        if urgent:
            self.urgent_count += 1
            self._urgent.register(connection, READABLE)
        else:
            self.urgent_count -= 1
            self._urgent.unregister(connection)

    def sleep_until_urgent(self, seconds: float) -> None:
        """Linux only. Sleeps until an urgent socket stirs, whatever the others do."""
        if seconds < 0.001:
            time.sleep(seconds)
        else:
            # epoll would round up to a whole millisecond.
            self._urgent.poll(int(seconds * 1000) / 1000 - 1e-6, 1)

    def ready(self, timeout: float) -> list[tuple[int, int]]:
        """Descriptors with their events: all that are urgent, then those that have waited longest."""
        if not self._linux:
            return list(self._all.poll(timeout * 1000))
        events: list[tuple[int, int]] = self._all.poll(timeout, SOCKETS_PER_TURN)
        self.behind = len(events) == SOCKETS_PER_TURN
        if self.behind and (urgent := self._urgent.poll(0)):
            # A socket can be in both lists, and must be read only once.
            return list(dict(urgent + events).items())

        return events

    def close(self) -> None:
        if self._linux:
            self._all.close()
            self._urgent.close()
