"""Finds quantities that are spelled out, such as "twice as fast" and "a third less"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from benchtrail.report.authoring.number_check.numerals import TypedNumber

_COUNT = (
    r"(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-\w+)?|dozen|hundred|thousand|million)"
)
_COMPARATIVE = (
    r"(?:more|less|fewer|faster|quicker|slower|higher|lower|larger|bigger|smaller|longer|shorter|cheaper"
    r"|better|worse|greater|hotter|cooler|as\s(?!an?\b|the\b|part\b)\w+)"
)
_WHOLE = r"(?:(?:the|its|their)\s\w+|that\sof|what)"
_FRACTION = r"(?:a|one|two|three|four|nine)[-\s](?:third|quarter|fourth|fifth|sixth|eighth|tenth|hundredth)s?"
_UNIT = r"(?:per\s?cent|(?:milli|micro)?seconds?|ms|(?:tokens|requests)\s(?:per|a)\ssecond|watts|[gm][ie]\wabytes)"
_QUANTITY = re.compile(
    rf"""(?<![\w-])(?:
        (?:twice|thrice|(?:{_COUNT}|and\sa\shalf)\stimes)\s(?:{_COMPARATIVE}|{_WHOLE})
      | (?P<may_be_repeats>{_COUNT}\stimes)
      | {_COUNT}-?fold | factor\sof\s{_COUNT} | orders?\sof\smagnitude
      | {_FRACTION}\s(?:{_COMPARATIVE}|{_WHOLE}|of) | by\s(?:half|{_FRACTION})(?=\s*(?:[.,;:)]|$))
      | (?<!first\s)(?<!second\s)(?<!other\s)(?<!last\s)(?<!the\s)(?<!each\s)
        half\s(?:{_COMPARATIVE}|{_WHOLE}|of|a\ssecond)
      | (?:double|triple|quadruple)\s{_WHOLE}
      | (?<!\bwe\s)(?<!\bI\s)(?<!\btwo\s)(?<!both\s)(?:double|triple|quadruple|halve)[sd]
      | (?:one|{_COUNT})\s{_UNIT} | sub-?(?:milli)?second
      | (?:under|within|than)\sa\s(?:milli)?second(?=\s*(?:[.,;:)]|$))
    )(?![\w-])""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_REPEATING = re.compile(
    r"(?i)\b(?:r[au]n|repeat|measur|tr[iy]|retr|sen[dt]|ask|call|launch|start|restart|execut|test|sampl|load)[^.]*$"
)
_SENTENCE_REACH = 80


def quantities_in(text: str) -> Iterator[TypedNumber]:
    for match in _QUANTITY.finditer(text):
        before = text[max(match.start() - _SENTENCE_REACH, 0) : match.start()]
        if not (match["may_be_repeats"] and _REPEATING.search(before)):
            words = " ".join(match[0].split())
            yield TypedNumber(words, words, match.start())
