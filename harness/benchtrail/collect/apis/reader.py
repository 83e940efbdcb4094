"""Reads a response's body into a reply, or into the reason why the request failed."""

from __future__ import annotations

import json
import zlib
from typing import Any

from pydantic_core import from_json

from benchtrail.collect.apis.api import Api
from benchtrail.collect.apis.chunk_template import ChunkTemplate
from benchtrail.collect.apis.framing import BadReply, EventStream, Whole
from benchtrail.collect.apis.reply import PartialReply, Reply

MAX_RESPONSE_BYTES = 64 * 2**20
FINISHED = frozenset(
    "stop length tool_calls function_call eos eos_token stop_sequence end_turn max_tokens".split()
)
"""Any other finish reason, such as abort or content_filter, means that the reply was cut off."""
_QUOTED_BYTES = 2000
_MOST_MATCHED = 256
"""The most pieces that are tried against a chunk template at once."""


class ReplyReader:
    """Takes a response's body piece by piece, each with the time of its arrival. It never raises."""

    def __init__(self, api: Api, *, streamed: bool = True) -> None:
        self._api = api
        self._partial = PartialReply(streamed=streamed)
        self.reply = self._partial.reply
        self._framing = api.framing() if streamed else Whole()
        self._inflate: zlib._Decompress | None = None
        self._opening = b""
        self._size = 0
        self._frames = 0
        self._template: ChunkTemplate | None = None
        self._between_events = False

    @property
    def done(self) -> bool:
        """The server has said that nothing follows."""
        return self._partial.done

    def begin(self, status: int, encoding: str = "") -> None:
        self.reply.status, encoding = status, encoding.strip().lower()
        if encoding in ("gzip", "x-gzip", "deflate"):
            self._inflate = zlib.decompressobj(zlib.MAX_WBITS | 32)
        elif encoding not in ("", "identity"):
            self.reply.error = f"the response is encoded as {encoding[:40]}, which was not asked for"

    def feed(self, pieces: list[bytes], arrivals: list[int]) -> None:
        """Stretches that fit the chunk template are taken whole. Any other piece is parsed on its own."""
        partial = self._partial
        at, stride = 0, _MOST_MATCHED
        while at < len(pieces) and not (self.reply.error or partial.done):
            template = self._template if self._between_events and self._size < MAX_RESPONSE_BYTES else None
            alike = template.alike(pieces, at, at + stride) if template else []
            if template and alike and (text := template.text_of(alike)):
                (partial.reasoning if template.thinking else partial.content).write(text)
                self._size += sum(map(len, alike))
                self.reply.times.extend(arrivals[at : at + len(alike)])
                at += len(alike)
                stride = min(2 * stride, _MOST_MATCHED)
            elif len(alike) > 1:
                stride = len(alike) // 2
            else:
                try:
                    self._parse(pieces[at], arrivals[at])
                except (BadReply, zlib.error) as error:
                    self.reply.error = _words(error.args[0])
                at += 1

    def _parse(self, data: bytes, arrived: int) -> None:
        if self._inflate:
            data = self._inflate.decompress(data, MAX_RESPONSE_BYTES + 1 - self._size)
        if self._size < _QUOTED_BYTES:
            self._opening += data[:_QUOTED_BYTES]
        self._size += len(data)
        if self._size > MAX_RESPONSE_BYTES:
            raise BadReply(f"the response is larger than {MAX_RESPONSE_BYTES >> 20} MiB")
        if self.reply.status != 200:
            self._partial.done = self._size >= _QUOTED_BYTES
            return
        frames = [self._frame(frame, arrived) for frame in self._framing.feed(data)]
        if isinstance(self._framing, EventStream) and not self._inflate:
            began_an_event = self._between_events
            self._between_events = self._framing.between_events and not self.done
            if began_an_event and self._between_events and len(frames) == 1:
                self._learn_template(data, frames[0])

    def _learn_template(self, event: bytes, frame: Any) -> None:
        if template := self._api.chunk_template(event, frame):
            # Until the answer has begun, each piece of content needs a closer look.
            self._template = template if template.thinking or self._partial.is_answering else None

    def close(self, last_arrival: int, failure: str | None = None) -> Reply:
        """`failure` is why the transport gave up, if it did."""
        reply = self.reply
        if reply.status == 200 and not (reply.error or self.done or (failure and not reply.streamed)):
            try:
                for frame in self._framing.finish():
                    self._frame(frame, last_arrival)
            except BadReply as error:
                reply.error = _words(error.args[0])
        self._partial.complete()
        reply.error = reply.error or self._fault(failure)
        return reply

    def _fault(self, failure: str | None) -> str | None:
        reply = self.reply
        if reply.status not in (200, None):
            return f"HTTP {reply.status}: {_words(self._opening)}".rstrip(": ")
        if failure and not self.done:
            return failure
        if not self._frames:
            if not self._opening.strip():
                return "the response was empty"
            return f"the response held no frame of a stream: {_words(self._opening)}"
        if reply.finish is None:
            return "the reply ended with no finish reason"
        if reply.finish not in FINISHED:
            return f'the reply ended with the finish reason "{reply.finish}"'
        return None if reply.times else "the reply held no token"

    def _frame(self, data: bytes, arrived: int) -> Any:
        if self.done:
            return None
        self._frames += 1
        try:
            frame = from_json(data)
        except ValueError:
            if data.strip() == b"[DONE]":
                self._partial.done = True
                return None
            frame = _lenient_json(data)
        try:
            if frame.get("error") or frame.get("object") == "error":
                raise BadReply(data)
            self._api.read_frame(frame, self._partial, arrived)
        except (AttributeError, TypeError, KeyError) as error:
            raise BadReply(f"a frame is not part of a completion: {_text(data)}") from error
        return frame


def _lenient_json(data: bytes) -> Any:
    """JSON allows half a surrogate pair, and SSE a byte that is not UTF-8; the fast parser takes neither."""
    try:
        return json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError) as error:
        raise BadReply(f"a frame is not JSON: {_text(data)}") from error


def _text(data: bytes) -> str:
    return " ".join(data[:_QUOTED_BYTES].decode(errors="replace").split())


def _words(said: bytes | str) -> str:
    """The message within a server's error, or all of it where there is no telling."""
    if isinstance(said, str):
        return said
    try:
        found = json.loads(said)
    except (ValueError, RecursionError):
        return _text(said)
    for key in ("error", "detail", "message"):
        found = (found.get(key) or found) if isinstance(found, dict) else found
    return _text(found.encode(errors="replace") if isinstance(found, str) and found.strip() else said)
