"""`trail.json`: every value of the site, for programs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from benchtrail.analysis.readers.recorded import MANIFEST
from benchtrail.analysis.records import codec
from benchtrail.analysis.values.entry import HashedFile
from benchtrail.analysis.values.formula import sources
from benchtrail.report.trail.page_trail import SHOWN, PageTrail, encode
from benchtrail.runs import Store
from benchtrail.runs.disk import superseding

FILE = "trail.json"
FORMAT = 1
"""Covers the grammar of formulas and the definitions of the metrics."""


def entries(trail: PageTrail, html: str, store: Store) -> Iterator[str]:
    """A line for each value that stands in the page's finished HTML."""
    places: dict[str, list[int]] = {}
    for place, trail_id in enumerate(SHOWN.findall(html)):
        places.setdefault(trail_id, []).append(place)

    @cache
    def encoded_files(*paths: str) -> str:
        files = store.hashes(paths)
        run = None if trail.explained_in or not paths else store.stored(paths[0])
        if run and run.manifest.seal:
            # A sealed manifest has the other hashes. On every run's page they would be a sixth of a site.
            files = {path: digest for path, digest in files.items() if path.endswith(f"/{MANIFEST}")}
        hashed = [HashedFile(path, digest) for path, digest in files.items()]
        return encode([codec.encode(file) for file in hashed])

    for shown in trail.shown.values():
        if shown.value.id not in places:
            continue
        # Joined as text, so that the files which thousands of entries share are encoded once.
        fields = shown.encoded_entry.removesuffix("}")
        files = encoded_files(*sources(shown.value.formula))
        yield f'{fields},"files":{files},"places":{places[shown.value.id]}}}'


def write(folder: Path, encoded: Iterable[str], let_through: Sequence[object] = ()) -> None:
    """One value a line, so that two builds can be compared with any diff tool."""
    with (folder / FILE).open("w", encoding="ascii", newline="\n") as file:
        file.write(f'{{"format": {FORMAT}, "superseding": {superseding.RULE}, "values": [')
        separator = "\n"
        for line in encoded:
            file.write(separator + line)
            separator = ",\n"
        more = f', "let_through": {encode(let_through)}' if let_through else ""
        file.write(f"\n]{more}}}\n")
