"""One of the author's pages, while it is being built."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from benchtrail.report.authoring.context import Context

_JINJA_CODE = re.compile(r"\{\{.*?\}\}(?!\s*[,)}\]])|\{%.*?%\}", re.DOTALL)
_SURROUNDINGS = re.compile(r"\b(git|now|environment|macros_info|update_date|random|lipsum)\b")


@dataclass(frozen=True)
class MarkdownFile:
    name: str
    """As messages name it."""
    text: str
    lines_before: int = 0
    """Those of its front matter, which `text` leaves out."""

    def at(self, line: int) -> str:
        """The place of a line of `text`."""
        return f"{self.name}:{self.lines_before + line}"


@dataclass
class Page:
    source: MarkdownFile
    context: Context
    included: list[MarkdownFile] = field(default_factory=list)
    title: str = ""

    @property
    def sources(self) -> list[MarkdownFile]:
        return [self.source, *self.included]

    @property
    def reads_surroundings(self) -> bool:
        """Whether its Jinja may print what no file of the project decides, such as the time or the commit."""
        for source in self.sources:
            if any(_SURROUNDINGS.search(tag) for tag in _JINJA_CODE.findall(source.text)):
                return True
        return False
