"""What a server's frames mean: tokens, counts, the finish, or the reason why the request failed."""

from __future__ import annotations

import io
import json
import re
import zlib
from array import array
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from benchtrail.collect.wire.framing import BadReply, EventStream, JsonLines, Whole
from benchtrail.collect.wire.mould import Mould, mould_of

MAX_RESPONSE_BYTES = 64 * 2**20
FINISHED = frozenset(
    "stop length tool_calls function_call eos eos_token stop_sequence end_turn max_tokens".split()
)
"""Any other finish reason, such as abort or content_filter, means that the reply was cut off."""
_ANSWERS, _THOUGHTS = ("content", "text", "refusal"), ("reasoning_content", "reasoning", "thinking")
LIKE_A_TOKEN = re.compile(
    rb'"(?:%b)": ?"[^"]' % "|".join([*_ANSWERS, *_THOUGHTS, "response", "arguments"]).encode()
)
"""For bytes that are not parsed yet. It only decides which socket is read first, so it need not be exact."""

_QUOTED = 2000
_STRIDE = 256
"""The most pieces that are tried against a mould at once."""
_THINK, _END_THINK = "<think>", "</think>"
# Each timing by the name of its metric, with the factor that gives milliseconds.
_LLAMACPP_TIMINGS = {"prompt_ms": ("server_prefill_time", 1), "predicted_ms": ("server_decode_time", 1)}
_OLLAMA_TIMINGS = {
    "load_duration": ("server_load_time", 10**6),
    "prompt_eval_duration": ("server_prefill_time", 10**6),
    "eval_duration": ("server_decode_time", 10**6),
}


@dataclass
class Reply:
    content: str = ""
    reasoning: str = ""
    finish: str | None = None
    error: str | None = None
    """The server's own words, where it gave some."""
    status: int | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    server: dict[str, float] = field(default_factory=dict)
    """The server's own timings in milliseconds, and its counts of drafted tokens."""
    streamed: bool = True
    sent: int = 0
    first_answer: int | None = None
    times: array[int] = field(default_factory=lambda: array("q"))
    """When each token-bearing chunk arrived."""
    end: int = 0


class ReplyReader:
    """Takes a response's body piece by piece, each with the time of its arrival. It never raises."""

    def __init__(self, *, native: bool = False, streamed: bool = True) -> None:
        self.reply = Reply(streamed=streamed)
        self.done = False
        """The server has said that nothing follows."""
        self._framing = (JsonLines() if native else EventStream()) if streamed else Whole()
        self._native = native
        self._inflate: zlib._Decompress | None = None
        self._opening = b""
        self._size = self._frames = 0
        self._content, self._reasoning = io.StringIO(), io.StringIO()
        self._undecided: str | None = ""
        """The latest text, until it is known to be the answer and not thinking between tags."""
        self._thinking = False
        self._answer_began: int | None = None
        self._mould: Mould | None = None
        self._fresh = False
        """The next piece begins an event."""

    def begin(self, status: int, encoding: str = "") -> None:
        self.reply.status, encoding = status, encoding.strip().lower()
        if encoding in ("gzip", "x-gzip", "deflate"):
            self._inflate = zlib.decompressobj(zlib.MAX_WBITS | 32)
        elif encoding not in ("", "identity"):
            self.reply.error = f"the response is encoded as {encoding[:40]}, which was not asked for"

    def feed(self, pieces: list[bytes], arrivals: list[int]) -> None:
        at, stride = 0, _STRIDE
        while at < len(pieces) and not (self.reply.error or self.done):
            mould = self._mould if self._fresh and self._size < MAX_RESPONSE_BYTES else None
            alike = mould.alike(pieces, at, at + stride) if mould else []
            if mould and alike and (text := mould.text_of(alike)):
                (self._reasoning if mould.thinking else self._content).write(text)
                self._size += sum(map(len, alike))
                self.reply.times.extend(arrivals[at : at + len(alike)])
                at, stride = at + len(alike), min(2 * stride, _STRIDE)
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
        if self._size < _QUOTED:
            self._opening += data[:_QUOTED]
        self._size += len(data)
        if self._size > MAX_RESPONSE_BYTES:
            raise BadReply(f"the response is larger than {MAX_RESPONSE_BYTES >> 20} MiB")
        if self.reply.status != 200:
            self.done = self._size >= _QUOTED
            return
        frames = [self._frame(frame, arrived) for frame in self._framing.feed(data)]
        if isinstance(self._framing, EventStream) and not self._inflate:
            began_fresh, self._fresh = self._fresh, self._framing.between_events and not self.done
            if began_fresh and self._fresh and len(frames) == 1 and (mould := mould_of(data, frames[0])):
                # Until the answer has begun, each piece of content needs a closer look.
                self._mould = mould if mould.thinking or self._undecided is None else None

    def close(self, last_arrival: int, failure: str | None = None) -> Reply:
        """`failure` is why the transport gave up, if it did."""
        reply = self.reply
        if reply.status == 200 and not (reply.error or self.done or (failure and not reply.streamed)):
            try:
                for frame in self._framing.finish():
                    self._frame(frame, last_arrival)
            except BadReply as error:
                reply.error = _words(error.args[0])
        reply.content, reply.reasoning = self._content.getvalue(), self._reasoning.getvalue()
        if self._undecided is not None and not self._thinking:
            reply.first_answer = self._answer_began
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
                self.done = True
                return None
            frame = _lenient_json(data)
        try:
            if frame.get("error") or frame.get("object") == "error":
                raise BadReply(data)
            (self._take_native if self._native else self._take_openai)(frame, arrived)
        except (AttributeError, TypeError, KeyError) as error:
            raise BadReply(f"a frame is not part of a completion: {_text(data)}") from error
        return frame

    def _take_openai(self, frame: dict[str, Any], arrived: int) -> None:
        reply = self.reply
        for choice in frame.get("choices") or ():
            self._take_message(choice.get("delta") or choice.get("message") or choice, arrived)
            if finish := choice.get("finish_reason"):
                reply.finish = str(finish)[:80]
        if timings := frame.get("timings"):
            self._take_timings(timings, _LLAMACPP_TIMINGS)
            processed, reply.cached_tokens = _count(timings, "prompt_n"), _count(timings, "cache_n")
            if processed is not None and reply.cached_tokens is not None:
                reply.prompt_tokens = processed + reply.cached_tokens
            reply.output_tokens = _count(timings, "predicted_n") or reply.output_tokens
            if drafted := _count(timings, "draft_n"):
                reply.server |= {"drafted": drafted, "accepted": _count(timings, "draft_n_accepted") or 0}
        # Ollama sends a usage of zeros with each chunk of a plain completion, so zero is no count.
        if usage := frame.get("usage"):
            reply.prompt_tokens = _count(usage, "prompt_tokens") or reply.prompt_tokens
            reply.output_tokens = _count(usage, "completion_tokens") or reply.output_tokens
            if (cached := _count(usage.get("prompt_tokens_details") or {}, "cached_tokens")) is not None:
                reply.cached_tokens = cached

    def _take_native(self, frame: dict[str, Any], arrived: int) -> None:
        self._take_message(frame.get("message") or {"content": frame.get("response")}, arrived)
        if frame.get("done"):
            reply, self.done = self.reply, True
            reply.finish = str(frame.get("done_reason") or "stop")[:80]
            reply.prompt_tokens = _count(frame, "prompt_eval_count") or None
            reply.output_tokens = _count(frame, "eval_count") or None
            self._take_timings(frame, _OLLAMA_TIMINGS)

    def _take_message(self, message: dict[str, Any], arrived: int) -> None:
        answer = next(filter(None, map(message.get, _ANSWERS)), None)
        if "tool_calls" in message or "function_call" in message:
            answer = (answer or "") + _call_text(message)
        thought = next(filter(None, map(message.get, _THOUGHTS)), None)
        if thought:
            self._reasoning.write(thought)
        if answer:
            self._content.write(answer)
            if self._undecided is not None:
                self._look_for_answer(self._undecided + answer, arrived)
        if answer or thought:
            self.reply.times.append(arrived)

    def _look_for_answer(self, text: str, arrived: int) -> None:
        """A server without a reasoning parser leaves the model's thinking in the content, between tags."""
        if not self._thinking and text.lstrip().startswith(_THINK):
            self._thinking, self._answer_began = True, None
        if self._thinking:
            _, ended, after = text.partition(_END_THINK)
            if not ended:
                self._undecided = text[-len(_END_THINK) :]
                return
            self._thinking, text = False, after
        if text and self._answer_began is None:
            self._answer_began = arrived
        self._undecided = text.lstrip()
        if not _THINK.startswith(self._undecided):
            self.reply.first_answer, self._undecided = self._answer_began, None

    def _take_timings(self, fields: dict[str, Any], known: dict[str, tuple[str, int]]) -> None:
        for key, (name, per_millisecond) in known.items():
            if type(fields.get(key)) in (int, float) and 0 <= fields[key] < 1e18:
                self.reply.server[name] = round(fields[key] / per_millisecond, 3)


def _call_text(message: dict[str, Any]) -> str:
    functions = [call.get("function") for call in message.get("tool_calls") or ()]
    parts = (
        function.get(key) or ""
        for function in filter(None, [*functions, message.get("function_call")])
        for key in ("name", "arguments")
    )
    return "".join(part if isinstance(part, str) else json.dumps(part) for part in parts)


def _count(fields: dict[str, Any], key: str) -> int | None:
    if (count := fields.get(key)) is None:
        return None
    if type(count) not in (int, float) or not 0 <= count < 2**31 or count % 1:
        raise BadReply(f"{key} is {json.dumps(count)[:80]}, which is no count of tokens")
    return int(count)


def _lenient_json(data: bytes) -> Any:
    """JSON allows half a surrogate pair, and SSE a byte that is not UTF-8; the fast parser takes neither."""
    try:
        return json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError) as error:
        raise BadReply(f"a frame is not JSON: {_text(data)}") from error


def _text(data: bytes) -> str:
    return " ".join(data[:_QUOTED].decode(errors="replace").split())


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
