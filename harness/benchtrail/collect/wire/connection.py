"""One HTTP/1.1 connection of the tuned transport, plain or TLS."""

from __future__ import annotations

import errno
import os
import socket
import ssl
import struct
import sys
from contextlib import suppress
from selectors import EVENT_READ, EVENT_WRITE
from typing import TYPE_CHECKING, Any

import httptools

from benchtrail.collect.wire.call import LATE, Call, clock

if TYPE_CHECKING:
    from benchtrail.collect.wire.tuned import TunedTransport

MAX_HEAD_BYTES = 256 * 2**10
SO_TIMESTAMPNS = 35
"""Linux then tells when the kernel received what is read. Python has no name for it."""

_READ_BYTES = 2**16
_timespec = struct.Struct("@ll")


class Connection:
    """Its methods raise OSError, and the transport then closes it."""

    def __init__(self, transport: TunedTransport, address: tuple[Any, ...]) -> None:
        self.transport = transport
        self.address = address
        self.call: Call | None = None
        self.connected = self.ready = self.was_idle = self.answered = self.stamped = False
        self.socket = socket.socket(address[0], socket.SOCK_STREAM)
        self._outgoing = memoryview(b"")
        self._watching = EVENT_WRITE
        self._tls: ssl.SSLObject | None = None
        self._from_network, self._to_network = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._parser = httptools.HttpResponseParser(self)
        self._headers: dict[bytes, bytes] = {}
        self._head_bytes = self._arrived = 0
        self._in_body = self._complete = self._keep_alive = self._late = False

    def connect(self) -> None:
        self.socket.setblocking(False)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if sys.platform == "linux":
            with suppress(OSError):
                self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
                self.stamped = True
        self.transport.selector.register(self.socket, EVENT_WRITE, self)
        if (code := self.socket.connect_ex(self.address[4])) not in (0, errno.EINPROGRESS):
            raise OSError(code, os.strerror(code))

    def carry(self, call: Call) -> None:
        self.call = call
        self.answered = self._in_body = self._complete = False
        if self.ready:
            data = call.payload
            if self._tls:
                self._tls.write(data)
                data = self._to_network.read()
            self._head_bytes = 0
            call.sent = self._arrived = clock()
            self._write(data)

    def writable(self) -> None:
        if self.connected:
            self._write(b"")
            return
        if code := self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, os.strerror(code))
        self.connected = True
        self._write(b"")
        if context := self.transport.tls:
            host = self.transport.host
            self._tls = context.wrap_bio(self._from_network, self._to_network, server_hostname=host)
        self._shake_hands()

    def readable(self) -> None:
        """The timed path: it reads, stamps and takes off HTTP's framing, and does nothing else."""
        transport = self.transport
        try:
            data, control, _, _ = self.socket.recvmsg(_READ_BYTES, 32)
        except BlockingIOError:
            return
        if control:
            seconds, nanoseconds = _timespec.unpack(control[0][2])
            arrived = seconds * 1_000_000 + (nanoseconds - transport.wall_offset) // 1000
            self._late = transport.late or transport.woke - arrived > LATE
            # The stamp is on the wall clock, which can be set back or forth.
            if arrived > transport.woke:
                arrived = min(arrived, clock())
            if arrived > self._arrived:
                self._arrived = arrived
        else:
            self._arrived = clock()
            self._late = transport.late or self._arrived - transport.woke > LATE
        if not data:
            self._closed_by_server()
        elif self._tls:
            self._decrypt(self._tls, data)
        else:
            self._parse(data)

    def close(self) -> None:
        with suppress(KeyError, ValueError):
            self.transport.selector.unregister(self.socket)
        self.socket.close()
        self.call = None
        # The parser refers back to this object, and a soak should not wait for the cycle collector.
        self.__dict__.pop("_parser", None)

    def _write(self, data: bytes) -> None:
        outgoing = memoryview(bytes(self._outgoing) + data) if self._outgoing and data else None
        outgoing = outgoing or self._outgoing or memoryview(data)
        try:
            self._outgoing = outgoing[self.socket.send(outgoing) :] if outgoing else outgoing
        except BlockingIOError:
            self._outgoing = outgoing
        except (BrokenPipeError, ConnectionResetError):
            # A server may refuse a long request before it has all of it, so its answer is still read.
            self._outgoing = memoryview(b"")
        if (wanted := EVENT_READ | (EVENT_WRITE if self._outgoing else 0)) != self._watching:
            self._watching = wanted
            self.transport.selector.modify(self.socket, wanted, self)

    def _shake_hands(self) -> None:
        if self._tls:
            try:
                self._tls.do_handshake()
            except ssl.SSLWantReadError:
                return
            finally:
                self._write(self._to_network.read())
        self.ready = True
        if self.call:
            self.carry(self.call)
        else:
            self.transport.rest(self)

    def _decrypt(self, tls: ssl.SSLObject, data: bytes) -> None:
        self._from_network.write(data)
        if not self.ready:
            self._shake_hands()
        plain, closed = [], False
        with suppress(ssl.SSLWantReadError):
            while self.ready and not closed and (self._from_network.pending or tls.pending()):
                plain.append(tls.read(_READ_BYTES))
                closed = not plain[-1]
        if any(plain):
            self._parse(b"".join(plain))
        if closed and self.socket.fileno() >= 0:
            self._closed_by_server()

    def _parse(self, data: bytes) -> None:
        if (call := self.call) is None:
            raise ConnectionError("the server spoke out of turn")
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            if not self._complete:
                self.answered = True
                raise ConnectionError(f"the response is not HTTP ({error}): {data[:200]!r}") from error
            self._keep_alive = False
        if self._complete:
            self.transport.end(call, self._arrived)
            self.transport.release(self, self._keep_alive and not self._outgoing)
        elif not self._in_body:
            self.answered = True
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                raise ConnectionError(f"the response's headers are larger than {MAX_HEAD_BYTES >> 10} KiB")

    def _closed_by_server(self) -> None:
        framed = b"content-length" in self._headers or b"transfer-encoding" in self._headers
        if self.call and self._in_body and not framed:
            self.transport.end(self.call, self._arrived)
            self.transport.release(self, False)
        else:
            raise ConnectionError(
                f"the server closed the connection {'mid-' if self.answered else 'with no '}reply"
            )

    # httptools calls these as it parses.
    def on_message_begin(self) -> None:
        self._headers, self._keep_alive = {}, False

    def on_header(self, name: bytes, value: bytes) -> None:
        if (name := name.lower()) in (b"content-length", b"transfer-encoding", b"content-encoding"):
            self._headers[name] = value

    def on_headers_complete(self) -> None:
        # A status below 200 is an interim response, and the real one follows.
        if self.call and not self._complete and (status := self._parser.get_status_code()) >= 200:
            self.answered = self._in_body = True
            self._keep_alive = self._parser.should_keep_alive()
            self.call.reader.begin(status, self._headers.get(b"content-encoding", b"").decode("latin-1"))

    def on_body(self, body: bytes) -> None:
        if self.call and not self._complete:
            self.transport.receive(self.call, body, self._arrived, self._late)

    def on_message_complete(self) -> None:
        self._complete = self._in_body
