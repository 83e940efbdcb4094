"""Finds the line of the source from which some words of the rendered page came."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cached_property
from html import unescape

from benchtrail.report.authoring.expand import JINJA_TAG
from benchtrail.report.authoring.number_check.names import Names
from benchtrail.report.authoring.number_check.numerals import numbers_in
from benchtrail.report.authoring.number_check.quantities import quantities_in
from benchtrail.report.authoring.page import MarkdownFile

_NOT_PROSE = re.compile(
    rf"{JINJA_TAG.pattern}|^[ \t]*(```|~~~).*?^[ \t]*\1|`[^`\n]*`|<!--.*?-->|\]\([^)\n]*\)|</?[a-zA-Z][^<>\n]*>"
    r"|^[ \t>]*\d+[.)] |\[\^[^\]\n]*\]",
    re.DOTALL | re.MULTILINE,
)
_EMPHASIS = re.compile(r"\*|(?<!\w)_+|_+(?!\w)")


class Places:
    def __init__(self, sources: Sequence[MarkdownFile], names: Sequence[Names]) -> None:
        self._sources = sources
        self._names = names

    def next_in_prose(self, words: str) -> str:
        """Each call gives the next place at which a number or a quantity stands."""
        queue = self._in_prose.get(words)
        if not queue:
            return self.anywhere(words)
        # A loop prints one line many times, so the last place stays on offer.
        return queue.popleft() if len(queue) > 1 else queue[0]

    def anywhere(self, *choices: str) -> str:
        """The place of the first choice that the source holds."""
        for words in choices:
            if place := self.find(words):
                return place
        return f"{self._sources[0].name}:1"

    def find(self, words: str) -> str | None:
        phrase = r"\s+".join(map(re.escape, words.split()))
        for source in self._sources:
            if match := re.search(rf"(?<![\d.]){phrase}(?!\.?\d)", source.text):
                return source.at(1 + source.text.count("\n", 0, match.start()))
        return None

    @cached_property
    def _in_prose(self) -> dict[str, deque[str]]:
        places: dict[str, deque[str]] = defaultdict(deque)
        for source in self._sources:
            masked = _NOT_PROSE.sub(lambda match: " " + "\n" * match[0].count("\n"), source.text)
            for line_number, line in enumerate(masked.split("\n"), 1):
                for words in self._found_in(unescape(_EMPHASIS.sub("", line))):
                    places[words].append(source.at(line_number))
        return places

    def _found_in(self, line: str) -> list[str]:
        found = []
        for number in (*numbers_in(line), *quantities_in(line)):
            if not any(names.around(number, line) for names in self._names):
                found.append(number.word)
        return found
