"""The pass over a converted page: fills in the placeholders, and collects the prose that a reader will see."""

from __future__ import annotations

import re
from dataclasses import dataclass
from html import unescape

from markupsafe import escape

from benchtrail.report.authoring import marks
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.placeholders import PLACEHOLDER, TypedText

_MARKUP = re.compile(
    r"""(<!--.*?-->|<(?:script|style)\b.*?</(?:script|style)>|</?[a-zA-Z](?:"[^"]*"|'[^']*'|[^'"<>])*>)""",
    re.DOTALL,
)
_TAG = re.compile(r"<(?P<closing>/?)(?P<name>[a-zA-Z][\w-]*)")
_ALT = re.compile(r"""\salt=(?:"([^"]*)"|'([^']*)')""")
_ATTRIBUTE = re.compile(r"""\s([\w:-]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
_READ_OUT = {"alt", "title", "label", "placeholder", "aria-label", "aria-description", "aria-valuetext"}
# Markdown's extensions write these titles themselves, as in "Jump back to footnote 1".
_GENERATED = re.compile(r'class="(?:footnote-backref|magiclink|twemoji|emojione|gemoji)\b')
_PARAGRAPH = re.compile(r"<p>((?:(?!</?p>).)*?\ue000.*?)</p>", re.DOTALL)
_LINK = re.compile(r"</?a\b[^>]*>")
_EMPTY_PARAGRAPH = re.compile(r"<p>\s*</p>")
_START_OF_ADDRESS = re.compile(r"""(?i)(href|src)=["']?(\.\./)*$""")
_UNSAFE_SCHEME = re.compile(r"(?i)(?!https?:|mailto:)[^/?#]*:")
_CODE = {"code", "pre", "kbd", "samp"}
_WITHIN_A_WORD = {"b", "i", "em", "strong", "span", "sub", "sup", "mark", "small", "u", "s", "abbr"}


@dataclass(frozen=True)
class Finished:
    html: str
    prose: str
    """Everything but code and what macros made."""
    attributes: list[TypedText]
    """Tooltips and the like. Only what Jinja printed into one has a place."""


def finish(context: Context, html: str) -> Finished:
    finisher = _Finisher(context)
    # The split gives text and markup by turns.
    for index, piece in enumerate(_MARKUP.split(_lift_blocks(context, html))):
        if index % 2 == 0:
            finisher.add_text(piece)
        else:
            finisher.add_markup(piece)
    return Finished(marks.said_once("".join(finisher.html)), "".join(finisher.prose), finisher.attributes)


class _Finisher:
    def __init__(self, context: Context) -> None:
        self.html: list[str] = []
        self.prose: list[str] = []
        self.attributes: list[TypedText] = []
        self._context = context
        self._code_depth = 0
        self._link_depth = 0
        self._in_footnote_mark = False

    def add_text(self, text: str) -> None:
        self.html.append(PLACEHOLDER.sub(self._fill_in_text, text))
        if not self._code_depth and not self._in_footnote_mark:
            self.prose.append(PLACEHOLDER.sub(" ", unescape(text)))

    def add_markup(self, markup: str) -> None:
        """A tag, a comment, or a whole script or style."""
        self.html.append(PLACEHOLDER.sub(self._fill_in_attribute, markup))
        tag = _TAG.match(markup)
        if not tag:
            return
        name = tag["name"].lower()
        step = -1 if tag["closing"] else 1
        if name in _CODE:
            self._code_depth = max(self._code_depth + step, 0)
        if name == "a":
            self._link_depth = max(self._link_depth + step, 0)
            self._in_footnote_mark = 'class="footnote-ref"' in markup
            self.prose.append(" ")
        elif name not in _WITHIN_A_WORD:
            self.prose.append("\n")
        if "=" in markup:
            self._add_attributes(name, markup)

    def _add_attributes(self, tag: str, markup: str) -> None:
        if _GENERATED.search(markup):
            return
        fragments = self._context.placeholders.fragments
        for attribute in _ATTRIBUTE.finditer(markup):
            name = attribute[1].lower()
            if name not in _READ_OUT and (tag, name) != ("input", "value"):
                continue
            text = PLACEHOLDER.sub(" ", unescape(attribute[2].strip("\"'")))
            if _ALT.fullmatch(attribute[0]):
                self.prose.append(f"{text}\n")
            else:
                self.attributes.append(TypedText(text, where=""))
            for token in PLACEHOLDER.finditer(attribute[2]):
                fragment = fragments.get(token[0])
                if fragment and fragment.typed:
                    self.attributes.append(fragment.typed)

    def _fill_in_text(self, match: re.Match[str]) -> str:
        fragment = self._context.placeholders.fragments.get(match[0])
        if fragment is None:
            return ""
        if fragment.typed and not self._code_depth:
            self._context.typed.append(fragment.typed)
        if self._link_depth:
            return _LINK.sub("", fragment.html)
        return fragment.html

    def _fill_in_attribute(self, match: re.Match[str]) -> str:
        text = self._context.placeholders.plain(match[0])
        before = match.string[: match.start()]
        if _START_OF_ADDRESS.search(before) and _UNSAFE_SCHEME.match(text):
            return "#"
        return str(escape(text))


def _lift_blocks(context: Context, html: str) -> str:
    """Takes tables and figures out of the paragraphs that Markdown put them in."""

    def lift(match: re.Match[str]) -> str:
        fragment = context.placeholders.fragments.get(match[0])
        return f"</p>{match[0]}<p>" if fragment and fragment.block else match[0]

    def split(paragraph: re.Match[str]) -> str:
        content = PLACEHOLDER.sub(lift, paragraph[1])
        return _EMPTY_PARAGRAPH.sub("", f"<p>{content}</p>")

    return _PARAGRAPH.sub(split, html)
