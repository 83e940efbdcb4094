"""One of the author's pages on its way through a build, whether it is made afresh or taken from the last one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchtrail.report.authoring.page import Page
from benchtrail.report.site.reuse import KeptPage
from benchtrail.runs import Store


@dataclass
class PageBuild:
    page: Page
    kept: KeptPage | None = None
    """Set where it is taken from the last build."""
    markdown: str = ""
    content: str = ""
    trail_key: str = ""
    trail_html: str = ""
    tables: set[str] = field(default_factory=set)
    """Those that it asked for."""
    has_messages: bool = False
    """Then it is made again next time, so that its author hears them again."""

    @property
    def value_count(self) -> int:
        return self.kept.value_count if self.kept else len(self.page.context.trail.shown)

    @property
    def has_a_trail_page(self) -> bool:
        return bool(self.value_count or self.page.context.let_through)

    @contextmanager
    def watched(self, store: Store) -> Iterator[None]:
        """Notes which tables a step asks for, and whether it has anything to say."""
        output = self.page.context.output
        said_before = output.message_count
        store.tables_asked_for.clear()
        try:
            yield
        finally:
            self.tables |= store.tables_asked_for
            self.has_messages |= output.message_count > said_before

    def to_keep(self, store: Store, entries: list[str]) -> KeptPage:
        page = self.page
        context = page.context
        return KeptPage(
            tables=store.hashes(sorted(self.tables)),
            cache_keys=sorted(context.cache.own_keys),
            markdown=self.markdown,
            plain_words={token: each.plain for token, each in context.placeholders.fragments.items()},
            content=self.content,
            deferred=context.placeholders.made,
            description=page.description,
            pictures=context.pictures,
            files={path: context.output.files[path].decode() for path in context.downloads},
            pngs=context.png_keys,
            trail_key=self.trail_key,
            entries=entries,
            value_count=self.value_count,
            let_through=list(context.let_through),
            included=page.included,
        )
