"""What a macro works with: the store, and somewhere to record a value, some HTML or a file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from markupsafe import Markup, escape

from benchtrail.analysis.values.claims import ClaimTest
from benchtrail.analysis.values.value import Value
from benchtrail.report.authoring.open_questions import OpenQuestions
from benchtrail.report.authoring.placeholders import PLACEHOLDER, Fragment, Placeholders, TypedText, as_typed
from benchtrail.report.files.cache import Cache
from benchtrail.report.files.downloads import DownloadNames
from benchtrail.report.files.output import Output
from benchtrail.report.trail.page_trail import PageTrail
from benchtrail.runs import Store
from benchtrail.runs.labels import Text


@dataclass(frozen=True)
class LetThrough:
    """Words that the author of a page has declared to be no result."""

    text: str
    by: Literal["plain", "names"]


@dataclass(frozen=True)
class Address:
    """Where a page is published."""

    site_name: str = ""
    url: str = ""
    """The page's own. Empty unless the site's is known."""


@dataclass(frozen=True)
class Picture:
    """A figure's PNG file."""

    href: str
    description: str


@dataclass
class Context:
    store: Store
    trail: PageTrail
    output: Output = field(default_factory=Output)
    cache: Cache = field(default_factory=Cache)
    colors: Mapping[str, int] = field(default_factory=dict)
    address: Address = field(default_factory=Address)
    placeholders: Placeholders = field(default_factory=Placeholders)
    typed: list[TypedText] = field(default_factory=list)
    """The author's own words inside macros, such as titles."""
    let_through: dict[LetThrough, None] = field(default_factory=dict)
    """In order, each once."""
    scripts: dict[str, None] = field(default_factory=dict)
    """The tags that the page needs, each once."""
    pictures: list[Picture] = field(default_factory=list)
    """Those of the finished page, from the top."""
    downloads: list[str] = field(default_factory=list)
    """The paths of the text files that it has published."""
    png_keys: dict[str, str] = field(default_factory=dict)
    """By their path, where its PNG files are in the cache."""
    open_questions: OpenQuestions = field(default_factory=OpenQuestions)
    where: Callable[[], str] = lambda: ""
    """The file and line of the expression being evaluated."""
    speaks_of_machines: bool = False
    """Whether the page's Jinja has the word."""
    _download_names: DownloadNames = field(default_factory=DownloadNames)
    _counts: Counter[str] = field(default_factory=Counter)

    def href(self, path: str) -> str:
        """A link from this page to a file of the site."""
        return self.trail.href(path)

    def link(self, value: Value, text: str | None = None, claim: ClaimTest | None = None) -> Markup:
        """A value, or words that rest on it, as a link to its trail."""
        return self.trail.link(value, text, claim)

    def words(self, text: object) -> Markup:
        """Text for use inside a macro's HTML. Unless it came from the data, it meets the number check."""
        if isinstance(text, Value):
            return self.link(text)
        if isinstance(text, Text):
            return escape(text)
        self.typed.append(TypedText(PLACEHOLDER.sub(" ", as_typed(text)), self.where()))
        return Markup(PLACEHOLDER.sub(self._unwrap, escape(text)))

    def inline(self, html: Markup) -> Markup:
        """What a macro returns for HTML within a sentence."""
        return self.placeholders.add(Fragment(html, html.striptags()))

    def block(self, html: Markup, *, tabular: bool = False) -> Markup:
        """What a macro returns for HTML that stands alone."""
        return self.placeholders.add(Fragment(html, "", block=True, tabular=tabular))

    def download_path(self, title: str) -> str:
        """Where the files of a figure or a table are published, less their suffix."""
        return self._download_names.reserve(self.trail.file, title)

    def publish_download(self, path: str, text: str) -> None:
        self.output.files[path] = text.encode(errors="replace")
        self.downloads.append(path)

    def next_number(self, kind: str) -> int:
        """Counts the page's figures or simulators from 1, so that each gets ids of its own."""
        self._counts[kind] += 1
        return self._counts[kind]

    def _unwrap(self, match: re.Match[str]) -> str:
        fragment = self.placeholders.fragments.get(match[0])
        if fragment is None:
            return ""
        if fragment.typed:
            self.typed.append(fragment.typed)
        return fragment.html
