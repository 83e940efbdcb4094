"""Takes a page from the last build, if nothing that it could have read has changed.

That is everything in the project, but for other pages' words and the figures in tables that it never asked for.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from benchtrail.analysis.records import codec
from benchtrail.report.authoring.context import LetThrough, Picture
from benchtrail.report.authoring.page import MarkdownFile, Page
from benchtrail.report.authoring.placeholders import Fragment
from benchtrail.report.files import fingerprint
from benchtrail.report.files.cache import Cache
from benchtrail.runs import Store

# As a variable: not as an attribute, a keyword argument or the whole of a quoted name.
_READS_OTHER_PAGES = re.compile(r"""(?<![\w."'])(page|navigation|files|config|plugin|context)\b(?!=[^=])""")
_READS_OTHER_FILES = re.compile(r"\b(include|import|extends)\b")


@dataclass
class KeptPage:
    """What each step of a build made of a page."""

    tables: dict[str, str]
    """The hashes of those that it asked for."""
    cache_keys: list[str]
    """Of its drawings and the like, which must stay for the day when only one of them changes."""
    markdown: str
    plain_words: dict[str, str]
    content: str
    deferred: dict[str, str]
    description: str
    pictures: list[Picture]
    files: dict[str, str]
    """Text, by its path in the site."""
    pngs: dict[str, str]
    """The key of each in the cache."""
    trail_key: str
    entries: list[str]
    value_count: int
    let_through: list[LetThrough]
    included: list[MarkdownFile]


class PageReuse:
    def __init__(self, store: Store, cache: Cache, settings: object, includes: Path) -> None:
        """`settings` are all else that decides a page, such as mkdocs.yml and which files the docs folder has."""
        self._store = store
        self._cache = cache
        self._settings = settings
        self._includes = includes
        # The other entries of the cache that kept pages consist of, by their keys.
        self._trails: dict[str, list[str]] = {}
        self._pngs: dict[str, bytes] = {}

    def find(self, page: Page) -> KeptPage | None:
        fields = self._cache.get(self._key(page))
        if not fields:
            return None
        kept = codec.decode(KeptPage, fields)
        if self._store.hashes(kept.tables) != kept.tables:
            return None
        return kept if self._fetch_parts(kept) else None

    def trail_of(self, kept: KeptPage) -> tuple[str, str]:
        """The HTML of its trail page, and the data of its panel."""
        html, panel_data = self._trails[kept.trail_key]
        return html, panel_data

    def restore(self, page: Page, kept: KeptPage) -> None:
        """Leaves the page as its macros would have, but that it has no values: all that needs them is in `kept`."""
        context = page.context
        self._cache.keep(kept.cache_keys)
        for token, words in kept.plain_words.items():
            context.placeholders.fragments[token] = Fragment("", words)
        context.placeholders.made.update(kept.deferred)
        context.pictures += kept.pictures
        context.let_through.update(dict.fromkeys(kept.let_through))
        page.description = kept.description
        page.included = kept.included
        for path, text in kept.files.items():
            context.output.files[path] = text.encode()
        for path, key in kept.pngs.items():
            context.output.files[path] = self._pngs[key]

    def keep(self, page: Page, make: Callable[[], KeptPage]) -> None:
        # The simulator's scripts come from outside the project.
        is_self_contained = not page.reads_surroundings and not page.context.scripts
        if is_self_contained and not page.has_in_its_jinja(_READS_OTHER_PAGES):
            self._cache.put(self._key(page), codec.encode(make()))

    def _fetch_parts(self, kept: KeptPage) -> bool:
        """Whether the cache still has them all."""
        for key in kept.pngs.values():
            png = self._cache.get_bytes(key)
            if not png:
                return False
            self._pngs[key] = png
        if kept.trail_key:
            trail = self._cache.get(kept.trail_key)
            if not trail:
                return False
            self._trails[kept.trail_key] = trail
        return True

    def _key(self, page: Page) -> str:
        source = page.source
        included = self._includes_digest if _READS_OTHER_FILES.search(source.text) else ""
        return self._cache.key("page", self._project_digest, asdict(source), included)

    @cached_property
    def _includes_digest(self) -> str:
        return fingerprint.of_paths([self._includes])

    @cached_property
    def _project_digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self._settings).encode())
        for study in self._store.studies():
            own_files = sorted([*study.folder.glob("*.yml"), *study.folder.glob("*.json")])
            digest.update(json.dumps([study.outline(), fingerprint.of_paths(own_files)]).encode())
        return digest.hexdigest()
