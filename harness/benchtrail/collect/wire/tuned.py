"""The default transport for httpx's requests: non-blocking sockets, stamped by the kernel where it can."""

from __future__ import annotations

import selectors
import socket
import ssl
import time
from typing import Any

import httpx

from benchtrail.collect.wire.call import LATE, Call, Transport, clock
from benchtrail.collect.wire.connection import Connection

_MANY_STREAMS = 64
_NAP = 0.0005
_STALE_WITHIN = 1_000_000


class TunedTransport(Transport):
    def __init__(self, url: httpx.URL, tls: ssl.SSLContext | None) -> None:
        super().__init__()
        self.host, self.tls = url.raw_host.decode(), tls
        self._port = url.port or (443 if tls else 80)
        self.selector = selectors.DefaultSelector()
        self.wall_offset = time.time_ns() - time.monotonic_ns()
        self.woke = clock()
        self.late = False
        self._addresses: list[tuple[Any, ...]] = []
        self._idle: dict[Connection, None] = {}
        self._opening: set[Connection] = set()
        self._carrying: dict[Call, Connection] = {}
        self._reuse = True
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
        entered = clock()
        lag = entered - self.woke
        # The kernel's stamps make it harmless to look a little later, and waking costs more than reading.
        # They also allow a wait that is shorter than epoll's millisecond.
        nap = timeout if timeout < 0.001 else _NAP if len(self._carrying) >= _MANY_STREAMS else 0
        if nap and self.kernel_stamps:
            time.sleep(nap)
            timeout -= nap
        events = self.selector.select(timeout - 0.001 if self.kernel_stamps else timeout)
        before, wall, after = time.monotonic_ns(), time.time_ns(), time.monotonic_ns()
        if after - before < 20_000:
            self.wall_offset = wall - (before + after) // 2
        self.woke = after // 1000
        # Waking long after the timeout means that the process was not given the CPU.
        lag += max(self.woke - entered - int(timeout * 1e6) - 1000, 0)
        self.late = lag > LATE
        self.health.add_lag(lag)
        for key, ready in events:
            connection = key.data
            try:
                if ready & selectors.EVENT_WRITE:
                    connection.writable()
                if ready & selectors.EVENT_READ:
                    connection.readable()
            except OSError as error:
                self._broken(connection, error)

    def abandon(self, call: Call) -> None:
        if connection := self._carrying.pop(call, None):
            connection.close()

    def close(self) -> None:
        for key in list(self.selector.get_map().values()):
            key.data.close()
        self.selector.close()

    def rest(self, connection: Connection) -> None:
        self._opening.discard(connection)
        connection.was_idle = True
        self._idle[connection] = None

    def release(self, connection: Connection, reusable: bool) -> None:
        if connection.call:
            del self._carrying[connection.call]
        connection.call = None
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
