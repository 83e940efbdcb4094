"""Says "failed run" once in a paragraph or a row. Its later numbers get a sign, so that none passes for sound."""

from __future__ import annotations

import re
from collections import Counter

from markupsafe import Markup

_SCOPE = re.compile(r"(?=</?(?:p|tr|li|dt|dd|h[1-6]|div|figcaption|blockquote|summary)[\s>])")
_MARK = re.compile(r' ?<span class="(?P<classes>bt-mark(?: bt-lost)?)">(?P<words>.*?)</span>')
_SIGNS = "†‡§¶"


def said_once(html: str) -> str:
    if "bt-mark" not in html:
        return html
    return "".join(map(_in_one_scope, _SCOPE.split(html)))


def _in_one_scope(html: str) -> str:
    counts = Counter(mark["words"] for mark in _MARK.finditer(html))
    repeated = [words for words, count in counts.items() if count > 1]
    signs = dict(zip(repeated, _SIGNS, strict=False))
    said = set()

    def shortened(mark: re.Match[str]) -> str:
        words = mark["words"]
        if words not in signs:
            return mark[0]
        if words not in said:
            said.add(words)
            return mark[0].replace('">', f'" data-sign="{signs[words]}">', 1)
        again = Markup('<span class="bt-mark bt-again" data-sign="{0}" role="img" title="{1}"></span>')
        return str(again.format(signs[words], Markup(words).striptags()))

    return _MARK.sub(shortened, html)
