"""Makes the names in one chart fit their room, and keeps what tells them apart."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from benchtrail.report.figures import text_width

_WORD = re.compile(r"[^-_/:, ]+")
_LEFT_OUT = re.compile(r"[-_/:, ]*…[-_/:, …]*")
_MOST_WORDS = 40


class ShortNames:
    def __init__(self, names: Iterable[str], font_px: float, *, bold: bool = False) -> None:
        self._font_px = font_px
        self._bold = bold
        self._names_with = Counter(word for name in set(names) for word in set(_WORD.findall(name)))

    def of(self, name: str, most_px: float) -> str:
        """The words that most names share go first. If that is not enough, the middle of the rest goes."""
        words = _WORD.findall(name)
        left_out: set[int] = set()
        short = name
        for index in self._least_telling_first(words):
            if text_width.px(short, self._font_px, bold=self._bold) <= most_px:
                break
            left_out.add(index)
            short = _without(name, left_out)
        return text_width.shortened(short, self._font_px, most_px, bold=self._bold)

    def _least_telling_first(self, words: list[str]) -> list[int]:
        """Their indexes. Of equally common words the last goes first, since a name is known by its beginning."""
        if len(words) > _MOST_WORDS:
            return []
        counts = [self._names_with[word] for word in words]
        rarest = min(counts, default=0)
        common = [index for index, count in enumerate(counts) if count > rarest]
        return sorted(common, key=lambda index: (-counts[index], -index))


def _without(name: str, left_out: set[int]) -> str:
    indexes = iter(range(len(name)))
    marked = _WORD.sub(lambda word: "…" if next(indexes) in left_out else word[0], name)
    return _LEFT_OUT.sub("…", marked)
