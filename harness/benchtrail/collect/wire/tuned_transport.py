"""The default transport for httpx's requests: non-blocking sockets, stamped by the kernel where it can."""

from __future__ import annotations

import socket
import ssl
import time
from collections import deque
from contextlib import suppress
from typing import Any

import httpx

from benchtrail.collect.wire.call import BATCH, Call, Transport, clock
from benchtrail.collect.wire.connection import Connection
from benchtrail.collect.wire.watcher import READABLE, TURN, Watcher

_READ_BYTES = 2**12
_TAKING = 2000
_STREAMS_PER_MILLISECOND, _LONGEST_PAUSE_MS = 64, 3
"""For two chunks of a stream to fall within a pause, the server would have to send 64,000 a second."""
_ALERT = 5000
"""Replies tend to end together, and each end makes a request due. After one, there is no pause for so long."""
_MORE_TO_COME = (b"\n\n\r\n", b"}\n\r\n")
"""How a chunk ends that ends an event or a JSON line. A chunked body cannot end so."""
_STALE_WITHIN = 1_000_000


class TunedTransport(Transport):
    def __init__(self, url: httpx.URL, tls: ssl.SSLContext | None, reuse: bool) -> None:
        super().__init__()
        self.host, self.tls = url.raw_host.decode(), tls
        self._port = url.port or (443 if tls else 80)
        self.watcher = Watcher()
        self._connections: dict[int, Connection] = {}
        self.wall_offset = (time.time_ns() - time.monotonic_ns()) // 1000
        self._woke = clock()
        self._released = self._lag = self._turns = 0
        self._addresses: list[tuple[Any, ...]] = []
        self._idle: dict[Connection, None] = {}
        self._opening: set[Connection] = set()
        self._carrying: dict[Call, Connection] = {}
        self._unusual: deque[Connection] = deque()
        """Those that hold reads which may be a handshake, headers or the end."""
        self._reuse = reuse
        self._opened_ahead = False

    def prepare(self, call: Call) -> None:
        request = call.request
        head = [b"%b %b HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
        head += [b"%b: %b" % header for header in request.headers.raw]
        call.payload = b"\r\n".join([*head, b"", request.content])

    def connect_ahead(self, count: int) -> bool:
        if not self._opened_ahead:
            self._opened_ahead = True
            for _ in range(count - len(self._idle)):
                self._open(None)
        return not self._opening

    def start(self, call: Call) -> None:
        if not self._idle:
            self._open(call)
            return
        connection = self._carrying[call] = self._idle.popitem()[0]
        try:
            connection.carry(call)
        except OSError as error:
            self._broken(connection, error)

    def poll(self, timeout: float) -> None:
        """The timed path. Of most reads it keeps the bytes and the stamp, and does nothing else."""
        connections, spool_length = self._connections, 2 * BATCH
        for number, ready in self._wait(0 if self._unusual else timeout):
            if (connection := connections.get(number)) is None:
                continue
            try:
                if ready != READABLE:
                    connection.writable()
                data, control, _, _ = connection.read(_READ_BYTES, 32)
                if connection.spooling and control and data.endswith(_MORE_TO_COME):
                    spool = connection.spool
                    spool.append(data)
                    spool.append(control[0][2])
                    if len(spool) % spool_length == 0 and connection.call:
                        self.unread.append(connection.call)
                else:
                    if not connection.held:
                        self._unusual.append(connection)
                    connection.hold(data, control)
            except BlockingIOError:
                pass
            except OSError as error:
                if connection.held:
                    # What it has read before comes first.
                    connection.held.append((error, 0))
                else:
                    self._broken(connection, error)
        if self._unusual:
            self._take_unusual(clock() + _TAKING)

    def _take_unusual(self, until: int) -> None:
        """A thousand replies can end at once, and the sockets must not wait for all of them."""
        while self._unusual and clock() < until:
            connection = self._unusual.popleft()
            try:
                connection.take_held()
            except OSError as error:
                self._broken(connection, error)

    @property
    def behind(self) -> bool:
        return self.watcher.behind or bool(self._unusual)

    def _wait(self, timeout: float) -> list[tuple[int, int]]:
        entered, timeout = clock(), 0 if self.watcher.behind else timeout
        # The kernel's stamps make it harmless to look a little later, and waking costs more than reading.
        # They also allow a wait that is shorter than epoll's millisecond.
        streams = len(self._carrying) - self.watcher.urgent if entered - self._released > _ALERT else 0
        allowed = min(streams // _STREAMS_PER_MILLISECOND, _LONGEST_PAUSE_MS) / 1000
        pause = timeout if timeout < 0.001 else min(timeout, allowed)
        if pause and self.kernel_stamps:
            self.watcher.sleep_until_urgent(pause)
        events = self.watcher.ready(max(timeout - pause - 0.001, 0) if self.kernel_stamps else timeout)

        before, wall, after = time.monotonic_ns(), time.time_ns(), time.monotonic_ns()
        offset = (wall - (before + after) // 2) // 1000
        if after - before < 20_000 and abs(offset - self.wall_offset) > 20:
            # The wall clock was set. What was stamped before that is converted first.
            for call in list(self._carrying):
                self.collect(call)
            self.wall_offset = offset
        # Waking long after the timeout means that the process was not given the CPU.
        woke = after // 1000
        self._lag += entered - self._woke + max(woke - entered - int(timeout * 1e6), 0)
        self._woke, self._turns = woke, self._turns + 1
        # A socket has waited for as many turns as it took to come round to all that were ready.
        if not self.watcher.behind or self._turns * TURN >= len(self._connections):
            self.looked(woke, self._lag)
            self._lag = self._turns = 0
        return events

    def waiting(self, call: Call) -> int:
        connection = self._carrying.get(call)
        return len(call.pieces) + (len(connection.spool) // 2 if connection else 0)

    def collect(self, call: Call) -> None:
        if connection := self._carrying.get(call):
            try:
                connection.unspool()
            except OSError as error:
                self._broken(connection, error)

    def abandon(self, call: Call) -> None:
        self.collect(call)
        if connection := self._carrying.pop(call, None):
            connection.close()

    def close(self) -> None:
        for connection in list(self._connections.values()):
            connection.close()
        self.watcher.close()

    def watch(self, connection: Connection) -> None:
        self.watcher.add(connection.socket)
        self._connections[connection.socket.fileno()] = connection

    def forget(self, connection: Connection) -> None:
        if self._connections.pop(connection.socket.fileno(), None):
            self.watcher.remove(connection.socket)

    def rest(self, connection: Connection) -> None:
        self._opening.discard(connection)
        connection.was_idle = True
        self._idle[connection] = None

    def release(self, connection: Connection, reusable: bool) -> None:
        if connection.call:
            del self._carrying[connection.call]
        connection.call, self._released = None, self._woke
        if reusable and self._reuse:
            self.rest(connection)
        else:
            connection.close()

    def _open(self, call: Call | None, address: tuple[Any, ...] | None = None) -> None:
        try:
            if not self._addresses:
                self._addresses = list(socket.getaddrinfo(self.host, self._port, type=socket.SOCK_STREAM))
            connection = Connection(self, address or self._addresses[0])
        except (OSError, UnicodeError) as error:
            if call:
                self._fail(call, error, connected=False)
            return
        if call:
            connection.call, self._carrying[call] = call, connection
        else:
            self._opening.add(connection)
        try:
            connection.connect()
            self.kernel_stamps = connection.stamped
        except OSError as error:
            self._broken(connection, error)

    def _broken(self, connection: Connection, error: OSError) -> None:
        call, ahead = connection.call, connection in self._opening
        with suppress(OSError):
            connection.unspool()
        self._idle.pop(connection, None)
        self._opening.discard(connection)
        if call:
            del self._carrying[call]
        connection.close()
        further = self._addresses[self._addresses.index(connection.address) + 1 :]
        if not connection.connected and further and (call or ahead):
            # "localhost" may be ::1 first while the server listens on 127.0.0.1.
            self._open(call, further[0])
        elif (
            call and connection.was_idle and not connection.answered and clock() - call.begun < _STALE_WITHIN
        ):
            # The server closed an idle connection just as it was used. A server that drops requests looks
            # the same, so from here on each request gets a new connection, and no more are sent twice.
            self._reuse, call.resent, call.sent = False, True, None
            while self._idle:
                self._idle.popitem()[0].close()
            self._open(call)
        elif call:
            self._fail(call, error, connected=connection.ready)

    def _fail(self, call: Call, error: Exception, *, connected: bool) -> None:
        words = getattr(error, "verify_message", None) or getattr(error, "strerror", None) or str(error)
        call.unanswered = not connected
        self.end(call, clock(), words if connected else f"could not connect: {words}")
