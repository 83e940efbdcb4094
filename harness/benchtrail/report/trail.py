"""`trail.json`: every value of the site, for programs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from benchtrail.analysis.formula import sources
from benchtrail.report.page import SHOWN, Page, encode

FILE = "trail.json"
FORMAT = 1
"""Covers the grammar of formulas and the definitions of the metrics."""


def entries(page: Page, html: str) -> Iterator[str]:
    """`places` counts the page's traced elements from zero, so that a value cannot be moved unnoticed."""
    places: dict[str, list[int]] = {}
    for place, trail_id in enumerate(SHOWN.findall(html)):
        places.setdefault(trail_id, []).append(place)

    @cache
    def files(*paths: str) -> str:
        return encode([{"path": path, "sha256": digest} for path, digest in page.store.hashes(paths).items()])

    name = encode(page.file)

    for (trail_id, _), traced in page.traced.items():
        if trail_id in places:
            # Joined as text, so that the parts which thousands of entries share are encoded once.
            location = f'"files":{files(*sources(traced.value.formula))},"places":{places[trail_id]}'
            yield f'{{"id":"{trail_id}","page":{name},{traced.encoded[1:-1]},{location}}}'


def write(folder: Path, encoded: Iterable[str]) -> None:
    """One value a line, so that two builds can be compared with any diff tool."""
    with (folder / FILE).open("w", encoding="ascii", newline="\n") as file:
        file.write(f'{{"format": {FORMAT}, "values": [')
        for index, line in enumerate(encoded):
            file.write(f"{',' if index else ''}\n{line}")
        file.write("\n]}\n")
