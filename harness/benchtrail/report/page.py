"""One page while it is being made: what it has traced, and the HTML that waits for Markdown to pass.

Macros do not put HTML into the Markdown. They leave a placeholder, filled in after conversion. So text from
data is never read as Markdown or HTML, and every numeral left in the converted page was typed by someone.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

from benchtrail.analysis import display
from benchtrail.analysis.claims import Test
from benchtrail.analysis.value import Value
from benchtrail.report import links
from benchtrail.runs.labels import Text

if TYPE_CHECKING:
    from benchtrail.report.site import Site
    from benchtrail.runs import Store

# Private-use characters, which mean nothing to Markdown and drop out of heading anchors.
PLACEHOLDER = re.compile("\ue000([\ue010-\ue019]+)\ue001")
SHOWN = re.compile(r'<[a-z]+ [^<>]*?\bdata-trail="([0-9a-f]+)"')
"""Finds the id of each traced element."""
_DEFERRED = re.compile(r"<!--bt-deferred-\d+-->")
_SURROUNDINGS = re.compile(r"\b(git|now|environment|macros_info|update_date|random|lipsum)\b")
_DIGITS = str.maketrans("0123456789", "".join(map(chr, range(0xE010, 0xE01A))))

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@dataclass(frozen=True)
class Fragment:
    html: str
    plain: str
    """Stands in where HTML cannot go: a title, an attribute, the table of contents."""
    block: bool = False
    typed: str = ""
    """Text that the author's expression produced, which the number check must see."""
    where: str = ""


@dataclass(frozen=True)
class Traced:
    value: Value
    text: str
    claim: Test | None = None

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The part of its entry in the trail that is checked against the formula."""
        value = self.value
        display = {"decimals": value.places, "unit": value.unit_shown} | (
            {"signed": True} if value.signed else {}
        )
        optional = {
            "interval": value.interval and vars(value.interval),
            "method": value.method,
            "notes": value.notes,
            "status": value.status != "ok" and value.status,
            "claim": self.claim and {key: x for key, x in vars(self.claim).items() if x is not None},
        }
        return {
            "text": self.text,
            "value": value.number,
            "unit": value.unit,
            "n": value.count,
            "origin": value.origin,
            "formula": value.formula,
            "display": display,
            **{key: item for key, item in optional.items() if item},
        }

    @cached_property
    def encoded(self) -> str:
        return encode(self.facts)


@dataclass
class Page:
    site: Site
    source: str
    """Its Markdown file, as messages name it."""
    file: str
    """Its HTML file within the site."""
    trail: str
    """The page that its values link to."""
    traced: dict[tuple[str, str], Traced] = field(default_factory=dict)
    fragments: dict[str, Fragment] = field(default_factory=dict)
    typed: list[tuple[str, str]] = field(default_factory=list)
    """The author's own words inside macros, such as titles, each with its place."""
    texts: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The Markdown of the page and of what it includes, with the lines that precede it in its file."""
    head: dict[str, None] = field(default_factory=dict)
    where: Callable[[], str] = lambda: ""
    """The file and line of the expression being evaluated."""
    figures: int = 0
    _deferred: dict[str, tuple[Callable[[], str], list[str]]] = field(default_factory=dict)

    @property
    def store(self) -> Store:
        return self.site.store

    @property
    def reads_surroundings(self) -> bool:
        """Whether its Jinja may print what no file of the project decides, such as the time or the commit."""
        tags = (
            tag
            for text, _ in self.texts.values()
            for tag in re.findall(r"(?s)\{\{.*?\}\}(?!\s*[,)}\]])|\{%.*?%\}", text)
        )
        return any(_SURROUNDINGS.search(tag) for tag in tags)

    def href(self, path: str) -> str:
        """A link from this page to a file of the site."""
        return links.between(self.file, path)

    def trail_href(self, value: Value) -> str:
        return f"{self.href(self.trail)}#{value.id}" if self.trail != self.file else "#files"

    def register(self, value: Value, text: str | None = None, claim: Test | None = None) -> Markup:
        """Lists a value in the trail, and gives the element that must then stand in the page.

        Other words than the value's own are a claim: without a test, that the value is what it is now.
        """
        number, own = value.require(), value.text
        if text is None:
            text = own
        elif text != own and claim is None:
            claim = Test(between=value.span or (number, number))
        self.traced.setdefault((value.id, text), Traced(value, text, claim))
        return Markup(f'<data value="{display.plain(number)}" data-trail="{value.id}">{escape(text)}</data>')

    def link(self, value: Value, text: str | None = None, claim: Test | None = None) -> Markup:
        """A value, or words that rest on it, as a link to its trail."""
        element = self.register(value, text, claim)
        link = (
            f'<a class="bt-value{" bt-claim" if claim else ""}" data-origin="{escape(value.origin)}" '
            f'href="{self.trail_href(value)}" title="{escape(tooltip(value))}">{element}</a>'
        )
        if value.status != "ok":
            link += f'<span class="bt-mark">{escape(value.status)} run</span>'
        return Markup(link)

    def words(self, text: object) -> Markup:
        """Text for use inside a macro's HTML. Unless it came from the data, it meets the number check."""
        if isinstance(text, Value):
            return self.link(text)
        if isinstance(text, Text):
            return escape(text)
        self.typed.append((PLACEHOLDER.sub(" ", str(text)), self.where()))
        return Markup(PLACEHOLDER.sub(lambda match: self._unwrap(match[0]), escape(text)))

    def plain(self, text: str) -> str:
        """Text with each placeholder as its plain words."""
        return PLACEHOLDER.sub(lambda m: self.fragments[m[0]].plain if m[0] in self.fragments else "", text)

    def embed(self, fragment: Fragment) -> Markup:
        token = f"\ue000{str(len(self.fragments)).translate(_DIGITS)}\ue001"
        self.fragments[token] = fragment
        return Markup(token)

    def inline(self, html: Markup) -> Markup:
        """What a macro returns for HTML within a sentence."""
        return self.embed(Fragment(html, html.striptags()))

    def block(self, html: Markup) -> Markup:
        """What a macro returns for HTML that stands alone, such as a table."""
        return self.embed(Fragment(html, "", block=True))

    def defer(self, make: Callable[[], str], shown: Iterable[str] = ()) -> Markup:
        """Stands for HTML that is put in last, once the theme and the search index have seen the page.

        `shown` are the ids of the values in it.
        """
        token = f"<!--bt-deferred-{len(self._deferred)}-->"
        self._deferred[token] = (make, list(shown))
        return Markup(token)

    def complete(self, html: str) -> str:
        """`html` with everything that was deferred."""
        return _DEFERRED.sub(lambda m: str(self._deferred.get(m[0], (str,))[0]()), str(html))

    def shown_in(self, html: str) -> dict[str, None]:
        """The ids of the values in some HTML of this page, deferred ones too."""
        tokens = (token for token in _DEFERRED.findall(html) if token in self._deferred)
        return dict.fromkeys(
            [*SHOWN.findall(html), *(i for token in tokens for i in self._deferred[token][1])]
        )

    def download(self, content: bytes, suffix: str) -> str:
        """Publishes a file that is named by its content, and gives the link to it."""
        path = f"downloads/{hashlib.sha256(content).hexdigest()[:16]}{suffix}"
        self.site.extra_files[path] = content
        return self.href(path)

    def _unwrap(self, token: str) -> str:
        if (fragment := self.fragments.get(token)) is None:
            return ""
        self.typed.append((fragment.typed, fragment.where))
        return fragment.html


def tooltip(value: Value) -> str:
    parts = [value.text if value.unit_shown else f"{value.text} {value.unit}".strip(), value.origin]
    if value.count and not value.exact and (value.count > 1 or value.origin != "reported"):
        parts.append(f"n = {value.count:,}")
    if value.interval:
        parts.append(f"95 % interval {value.interval_text}, {value.interval.scope_text}")
    return " · ".join([*parts, *value.notes])
