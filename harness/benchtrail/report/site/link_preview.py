"""The Open Graph tags from which a chat or a social site makes the preview of a link."""

from __future__ import annotations

import re
import textwrap
from urllib.parse import urljoin

from markupsafe import Markup

from benchtrail.analysis.records.provenance import GIVEN, origin_word
from benchtrail.analysis.values.formula import leaves
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.page import Page
from benchtrail.report.authoring.templating import render

_MOST_CHARACTERS = 240
_ASIDE = re.compile(r'<figure.*?</figure>|<div class="bt-(?:legend|headline)".*?</div>', re.DOTALL)
_PARAGRAPH = re.compile(r"<p[ >].*?</p>", re.DOTALL)
_MARK = re.compile(r'<span class="bt-mark[^>]*>(?!\(|</span>)(.*?)</span>')
_FOOTNOTE_MARK = re.compile(r'<sup id="fnref.*?</sup>')


def summary(context: Context, content: str) -> str:
    """The first paragraph. A preview has no underlines, so it says in words what was not measured."""
    paragraphs = _PARAGRAPH.findall(_ASIDE.sub("", content))
    paragraph = next((each for each in paragraphs if Markup(each).striptags()), "")
    bracketed = _MARK.sub(r" (\1)", _FOOTNOTE_MARK.sub("", paragraph))
    words = Markup(bracketed).striptags()
    text = textwrap.shorten(words, _MOST_CHARACTERS, placeholder=" …")
    shown = context.placeholders.shown_in(paragraph)
    values = [value for value in context.trail.values if value.id in shown]
    unmeasured = [origin for origin in origins.of_values(values) if origin not in ("measured", GIVEN)]
    if any(leaf["op"] == "given" for value in values for leaf in leaves(value.formula)):
        unmeasured.append(origin_word(GIVEN))
    if unmeasured:
        text += f" (With {' and '.join(unmeasured)} figures.)"
    return text


def added_to(html: str, page: Page) -> str:
    """`html` is the whole page. Where another plugin has given it a preview, it keeps that."""
    head, closing, body = html.partition("</head>")
    if not closing or 'property="og:title"' in head:
        return html
    context = page.context
    address = context.address
    picture = context.pictures[0] if context.pictures else None
    tags = render(
        "link_preview.html",
        address=address,
        title=page.title,
        description=page.description,
        picture=picture,
        picture_url=urljoin(address.url, picture.href) if picture else "",
    )
    return f"{head}{tags}{closing}{body}"
