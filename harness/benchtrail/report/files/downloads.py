"""The names of the files that a reader can save."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field

FOLDER = "downloads"
_MOST_NAME_BYTES = 80
_NOT_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


@dataclass
class DownloadNames:
    """Of one page."""

    _taken: set[str] = field(default_factory=set)

    def reserve(self, page_file: str, title: str) -> str:
        """A path without a suffix, in a folder named after the page. A title that recurs there is numbered."""
        # The pages a.html and a/index.html must not share one.
        folder = f"{FOLDER}/{page_file}".removesuffix("/index.html").replace(".html", ".page")
        first = f"{folder}/{_slug(title)}"
        path = first
        count = 1
        while path in self._taken:
            count += 1
            path = f"{first}-{count}"
        self._taken.add(path)
        return path


def _slug(title: str) -> str:
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", title).casefold())
    shortened = "-".join(words).encode()[:_MOST_NAME_BYTES]
    slug = shortened.decode(errors="ignore").strip("-")
    return f"{slug}-figure" if _NOT_ON_WINDOWS.fullmatch(slug) else slug or "figure"
