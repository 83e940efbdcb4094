"""The pass over a converted page: fills in the placeholders, and collects the prose that a reader will see."""

from __future__ import annotations

import re
from html import unescape

from markupsafe import escape

from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.placeholders import PLACEHOLDER

_MARKUP = re.compile(
    r"""(<!--.*?-->|<(?:script|style)\b.*?</(?:script|style)>|</?[a-zA-Z](?:"[^"]*"|'[^']*'|[^'"<>])*>)""",
    re.DOTALL,
)
_TAG = re.compile(r"<(/?)([a-zA-Z][\w-]*)")
_ALT = re.compile(r"""\salt=(?:"([^"]*)"|'([^']*)')""")
_PARAGRAPH = re.compile(r"<p>((?:(?!</?p>).)*?\ue000.*?)</p>", re.DOTALL)
_LINK = re.compile(r"</?a\b[^>]*>")
_CODE = {"code", "pre", "kbd", "samp"}
_WITHIN_A_WORD = {"b", "i", "em", "strong", "span", "sub", "sup", "mark", "small", "u", "s", "abbr"}


def finish(context: Context, html: str) -> tuple[str, str]:
    """The page's final HTML, and its typed prose: everything but code and what macros made."""
    output: list[str] = []
    prose: list[str] = []
    code = links = 0

    def fill(match: re.Match[str]) -> str:
        if (fragment := context.placeholders.fragments.get(match[0])) is None:
            return ""
        if fragment.typed and not code:
            context.typed.append(fragment.typed)
        return _LINK.sub("", fragment.html) if links else fragment.html

    footnote = False
    for index, piece in enumerate(_MARKUP.split(_lift_blocks(context, html))):
        if index % 2 == 0:
            output.append(PLACEHOLDER.sub(fill, piece))
            if not code and not footnote:
                prose.append(PLACEHOLDER.sub(" ", unescape(piece)))
            continue
        output.append(PLACEHOLDER.sub(lambda match: _in_attribute(context, match), piece))
        if not (tag := _TAG.match(piece)):
            continue
        name, step = tag[2].lower(), -1 if tag[1] else 1
        if name in _CODE:
            code = max(code + step, 0)
        elif name == "a":
            links, footnote = max(links + step, 0), 'class="footnote-ref"' in piece
        if name not in _WITHIN_A_WORD:
            prose.append(" " if name == "a" else "\n")
        prose.extend(f"{unescape(a or b)}\n" for a, b in _ALT.findall(piece))
    return "".join(output), "".join(prose)


def _in_attribute(context: Context, match: re.Match[str]) -> str:
    text = context.placeholders.plain(match[0])
    begins_address = re.search(r"""(?i)(href|src)=["']?(\.\./)*$""", match.string[: match.start()])
    if begins_address and re.match(r"(?i)(?!https?:|mailto:)[^/?#]*:", text):
        return "#"
    return str(escape(text))


def _lift_blocks(context: Context, html: str) -> str:
    """Takes tables and figures out of the paragraphs that Markdown put them in."""

    def split(paragraph: re.Match[str]) -> str:
        def lift(match: re.Match[str]) -> str:
            fragment = context.placeholders.fragments.get(match[0])
            return f"</p>{match[0]}<p>" if fragment and fragment.block else match[0]

        return re.sub(r"<p>\s*</p>", "", f"<p>{PLACEHOLDER.sub(lift, paragraph[1])}</p>")

    return _PARAGRAPH.sub(split, html)
