"""Marks the first use of each term in a page's prose, and in each of its tables, with what it means.

It works on finished HTML, after the number check and the search index have read the page.
"""

from __future__ import annotations

import re

from markupsafe import escape

from benchtrail.analysis.metrics.terms import TERMS, Term

_MARKUP = re.compile(
    r"""(<!--.*?-->|<(?:script|style|textarea)\b.*?</(?:script|style|textarea)>"""
    # Cells of numbers hold no term, and most of a page's tags are in such cells.
    r"""|(?:<td class="bt-number[ "][^<]*(?:<(?!/td>)[^<]*)*</td>)+"""
    r"""|<svg\b[^<]*(?:<(?!/svg>)[^<]*)*</svg>|</?[a-zA-Z](?:"[^"]*"|'[^']*'|[^'"<>])*>)""",
    re.DOTALL,
)
_TAG = re.compile(r"<(?P<closing>/?)(?P<name>[a-zA-Z][\w-]*)")
_LEFT_ALONE = {
    "a", "abbr", "button", "cite", "code", "data", "dfn", "h1", "h2", "h3", "h4", "h5", "h6", "kbd", "label",
    "math", "nav", "output", "pre", "samp", "script", "select", "style", "summary", "svg", "textarea",
}  # fmt: skip
_LEFT_ALONE_BY_CLASS = re.compile(
    r'\sclass="(?:[^"]* )?(?:arithmatex|mermaid|bt-air|bt-index|bt-facts|bt-from)[ "]'
)


def _forms(spelling: str) -> set[str]:
    """A title also stands in the middle of a sentence. An abbreviation keeps its case."""
    is_a_word = spelling[1:2].islower()
    return {spelling, spelling[0].lower() + spelling[1:]} if is_a_word else {spelling}


_BY_FORM = {form: term for term in TERMS for spelling in term.spellings for form in _forms(spelling)}
_LONGEST_FIRST = sorted(_BY_FORM, key=lambda form: (-len(form), form))
# Not a part of a longer name, such as ttft.p50, p99.95 or goodput_limit.
_TERM = re.compile(rf"(?<![\w&])(?<!\w\.)(?:{'|'.join(map(re.escape, _LONGEST_FIRST))})(?!\w|\.\w)")


def explained(html: str) -> str:
    marker = _Marker()
    pieces = _MARKUP.split(str(html))
    # The split gives text and markup by turns.
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            pieces[index] = marker.marked(piece)
        else:
            marker.follow(piece)
    return "".join(pieces)


class _Marker:
    def __init__(self) -> None:
        self._seen: list[set[Term]] = [set()]
        """In the prose, and then in each table or fold that is open here: a reader may skip those."""
        self._left_alone = ""
        """The name of the element that is being passed over."""
        self._depth = 0

    def marked(self, text: str) -> str:
        return text if self._left_alone or not text else _TERM.sub(self._mark, text)

    def follow(self, markup: str) -> None:
        tag = _TAG.match(markup)
        if not tag:
            return
        name = tag["name"].lower()
        # A drawing comes in one piece up to its first end, which is not its own if it holds another.
        is_whole = markup.endswith(("/>", f"</{name}>")) and not (name == "svg" and markup.count("<svg") > 1)
        if is_whole and not tag["closing"]:
            return
        if self._left_alone:
            self._pass_over(name, closes=bool(tag["closing"]))
        elif tag["closing"]:
            if name in ("table", "details") and len(self._seen) > 1:
                self._seen.pop()
        elif name in _LEFT_ALONE or _LEFT_ALONE_BY_CLASS.search(markup):
            self._left_alone = name
            self._depth = 1
        elif name == "table":
            self._seen.append(set())
        elif name == "details":
            self._seen.append(set(self._seen[-1]))

    def _pass_over(self, name: str, *, closes: bool) -> None:
        if name == self._left_alone:
            self._depth += -1 if closes else 1
        if self._depth == 0:
            self._left_alone = ""

    def _mark(self, match: re.Match[str]) -> str:
        term = _BY_FORM[match[0]]
        if term in self._seen[-1]:
            return match[0]
        self._seen[-1].add(term)
        return f'<abbr class="bt-term" title="{escape(term.meaning)}">{match[0]}</abbr>'
