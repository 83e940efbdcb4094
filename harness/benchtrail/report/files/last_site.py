"""The site that a build is to replace. A file that is right there already is neither written nor moved again."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchtrail.hashing import has_hash


@dataclass
class LastSite:
    folder: Path = Path()
    listed: Mapping[str, str] = field(default_factory=dict)
    """The hashes of what a build wrote there, by path. Without any, nothing stays."""
    staying: dict[str, str] = field(default_factory=dict)
    """The hashes of those that are part of the new site too."""

    def keep(self, path: str, digest: str) -> bool:
        """Lets the file stay if it has this hash, and says whether it does."""
        if self.staying.get(path) == digest:
            return True
        self.staying.pop(path, None)
        # The list alone is not enough, since the file may have been edited.
        if self.listed.get(path) == digest and has_hash(self.folder / path, digest):
            self.staying[path] = digest
        return path in self.staying

    def keep_content(self, path: str, content: bytes) -> bool:
        return path in self.listed and self.keep(path, hashlib.sha256(content).hexdigest())
