"""The HTML of a page's macros, while it waits for Markdown to pass.

Macros do not put HTML into the Markdown. They leave a placeholder, filled in after conversion. So text from
data is never read as Markdown or HTML, and every numeral left in the converted page was typed by someone.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from markupsafe import Markup

from benchtrail.analysis.values.value import Value
from benchtrail.report.trail.page_trail import SHOWN

# Private-use characters, which mean nothing to Markdown and drop out of heading anchors.
PLACEHOLDER = re.compile("\ue000([\ue010-\ue019]+)\ue001")
_DIGITS = str.maketrans("0123456789", "".join(map(chr, range(0xE010, 0xE01A))))
_DEFERRED = re.compile(r"<!--bt-deferred-\d+-->")


def as_typed(words: object) -> str:
    """Jinja escapes an author's words where they are joined to the result of a macro."""
    return words.unescape() if isinstance(words, Markup) else str(words)


@dataclass(frozen=True)
class TypedText:
    """The author's own words from within Jinja, which the number check must see."""

    text: str
    where: str
    is_claim: bool = False
    """The words of a claim, less the numerals that its test covers."""


@dataclass(frozen=True)
class PrintedValue:
    value: Value
    where: str


@dataclass(frozen=True)
class Fragment:
    html: str
    plain: str
    """Stands in where HTML cannot go: a title, an attribute, the table of contents."""
    block: bool = False
    tabular: bool = False
    """A table or a figure, whose many values get a row each on the trail page."""
    typed: TypedText | None = None
    printed: PrintedValue | None = None


@dataclass(frozen=True)
class _Deferred:
    make: Callable[[], str]
    shown: list[str]


class Placeholders:
    def __init__(self) -> None:
        self.fragments: dict[str, Fragment] = {}
        self.made: dict[str, str] = {}
        """What was deferred, once it has been made."""
        self._deferred: dict[str, _Deferred] = {}

    def add(self, fragment: Fragment) -> Markup:
        number = str(len(self.fragments)).translate(_DIGITS)
        token = f"\ue000{number}\ue001"
        self.fragments[token] = fragment
        return Markup(token)

    def plain(self, text: str) -> str:
        """Text with each placeholder as its plain words."""
        return PLACEHOLDER.sub(self._plain_words, text)

    def defer(self, make: Callable[[], str], shown: Iterable[str] = ()) -> Markup:
        """Stands for HTML that is put in last, once the theme and the search index have seen the page.

        `shown` are the ids of the values in it.
        """
        token = f"<!--bt-deferred-{len(self._deferred)}-->"
        self._deferred[token] = _Deferred(make, list(shown))
        return Markup(token)

    def complete(self, html: str) -> str:
        """`html` with everything that was deferred."""

        def make(match: re.Match[str]) -> str:
            token = match[0]
            if token not in self.made and token in self._deferred:
                self.made[token] = str(self._deferred[token].make())
            return self.made.get(token, "")

        return _DEFERRED.sub(make, str(html))

    def shown_in(self, html: str) -> dict[str, None]:
        """The ids of the values in some HTML of this page, in order, deferred ones too."""
        ids = SHOWN.findall(html)
        for token in _DEFERRED.findall(html):
            if token in self._deferred:
                ids += self._deferred[token].shown
        return dict.fromkeys(ids)

    def _plain_words(self, match: re.Match[str]) -> str:
        fragment = self.fragments.get(match[0])
        return fragment.plain if fragment else ""
