"""A shortcut through parsing: the events of a stream are mostly the same bytes around another token."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

_UNESCAPED = re.compile(rb'[^"\\\x00-\x1f]+')
"""What stands for itself within a JSON string."""

_THINKING = ("reasoning", "reasoning_content")


@dataclass(frozen=True)
class Mould:
    """Any bytes with these two ends and only unescaped text between them are the same event with that text."""

    head: bytes
    tail: bytes
    thinking: bool

    def alike(self, pieces: list[bytes], start: int, stop: int) -> list[bytes]:
        """That stretch, if it begins like this mould, without the last few pieces that end otherwise."""
        if not (pieces[start].startswith(self.head) and pieces[start].endswith(self.tail)):
            return []
        stretch = pieces[start:stop]
        while not stretch[-1].endswith(self.tail):
            stretch.pop()
        return stretch

    def text_of(self, pieces: list[bytes]) -> str | None:
        """The tokens of these pieces, if each is one event of this mould."""
        head, tail = self.head, self.tail
        between = slice(len(head), -len(tail))
        tokens = [piece[between] for piece in pieces]
        fits = all(tokens) and b"".join(pieces) == head + (tail + head).join(tokens) + tail
        return (
            text.decode(errors="replace") if fits and _UNESCAPED.fullmatch(text := b"".join(tokens)) else None
        )


def mould_of(event: bytes, frame: dict[str, Any]) -> Mould | None:
    """From a whole event and its frame, if that holds a token and nothing else that counts."""
    choices = frame.get("choices") or []
    if len(choices) != 1 or choices[0].get("finish_reason") or frame.get("usage") or frame.get("timings"):
        return None
    message = choices[0].get("delta") or {"content": choices[0].get("text")}
    said = {name: text for name, text in message.items() if text and name != "role"}
    # With an escape anywhere, the token's own spelling might be found in some other field.
    if len(said) != 1 or choices[0].get("message") or b"\\" in event:
        return None
    name, text = said.popitem()
    if name not in ("content", *_THINKING) or "\ufffd" in text:
        return None
    literal = b'"%b"' % text.encode()
    if (start := event.find(literal)) < 0 or start != event.rfind(literal):
        return None
    return Mould(event[: start + 1], event[start + len(literal) - 1 :], name in _THINKING)
