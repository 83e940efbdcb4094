"""One of the author's pages, while it is being built."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

from jinja2 import Environment, TemplateSyntaxError

from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.placeholders import TypedText

# With Jinja's own "{#", the anchor in "## Title {#anchor}" would open a comment.
COMMENT_START = "{##"
COMMENT_END = "##}"
_LEXER = Environment(comment_start_string=COMMENT_START, comment_end_string=COMMENT_END)
_SURROUNDINGS = re.compile(r"\b(git|now|environment|macros_info|update_date|random|lipsum)\b")


@dataclass(frozen=True)
class MarkdownFile:
    name: str
    """As messages name it."""
    text: str
    front_matter: str = ""
    """The lines above `text`."""

    @cached_property
    def jinja(self) -> str:
        """Its code without the prose between. Where that cannot be told, all of it."""
        try:
            return "".join(token for _line, kind, token in _LEXER.lex(self.text) if kind != "data")
        except TemplateSyntaxError:
            return self.text

    def at(self, line: int) -> str:
        """The place of a line of `text`."""
        lines_above = self.front_matter.count("\n")
        return f"{self.name}:{lines_above + line}"

    def at_key(self, key: str) -> str:
        """The place of a key of its front matter."""
        before_key, found, _ = f"\n{self.front_matter}".partition(f"\n{key}:")
        lines_above = before_key.count("\n") if found else 0
        return f"{self.name}:{lines_above + 1}"


@dataclass
class Page:
    source: MarkdownFile
    context: Context
    included: list[MarkdownFile] = field(default_factory=list)
    title: str = ""
    description: str = ""
    """For the preview of a link to it."""
    is_generated: bool = False
    navigation_titles: list[TypedText] = field(default_factory=list)
    """What the site's settings call it."""

    @property
    def sources(self) -> list[MarkdownFile]:
        return [self.source, *self.included]

    @property
    def reads_surroundings(self) -> bool:
        """Whether its Jinja may print what no file of the project decides, such as the time or the commit."""
        return self.has_in_its_jinja(_SURROUNDINGS)

    def has_in_its_jinja(self, words: re.Pattern[str]) -> bool:
        return any(words.search(source.jinja) for source in self.sources)
