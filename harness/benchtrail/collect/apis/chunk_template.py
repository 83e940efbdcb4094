"""A shortcut through parsing: the events of a stream are mostly the same bytes around another token."""

from __future__ import annotations

import re
from dataclasses import dataclass

_UNESCAPED = re.compile(rb'[^"\\\x00-\x1f]+')
"""What stands for itself within a JSON string."""


@dataclass(frozen=True)
class ChunkTemplate:
    """Any bytes with these two ends and only unescaped text between them are the same event with that text."""

    head: bytes
    tail: bytes
    thinking: bool

    def candidates(self, pieces: list[bytes], start: int, stop: int) -> list[bytes]:
        """That stretch, if it begins like this template, without the last few pieces that end otherwise."""
        if not (pieces[start].startswith(self.head) and pieces[start].endswith(self.tail)):
            return []
        stretch = pieces[start:stop]
        while not stretch[-1].endswith(self.tail):
            stretch.pop()
        return stretch

    def text_of(self, pieces: list[bytes]) -> str | None:
        """The tokens of these pieces, if each is one event of this template."""
        head = self.head
        tail = self.tail
        between = slice(len(head), -len(tail))
        tokens = [piece[between] for piece in pieces]
        # One comparison of the joined bytes is much faster than one for each piece.
        fits = all(tokens) and b"".join(pieces) == head + (tail + head).join(tokens) + tail
        if fits and _UNESCAPED.fullmatch(text := b"".join(tokens)):
            return text.decode(errors="replace")
        return None


def around(text: str, event: bytes, *, thinking: bool) -> ChunkTemplate | None:
    """From a whole event and its token, if there is no doubt where in the event that stands."""
    # With an escape anywhere, the token's own spelling might be found in some other field.
    if b"\\" in event or "\ufffd" in text:
        return None
    literal = b'"%b"' % text.encode()
    start = event.find(literal)
    if start < 0 or start != event.rfind(literal):
        return None
    return ChunkTemplate(event[: start + 1], event[start + len(literal) - 1 :], thinking)
