"""What a page shows, held against its entries in the trail."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from html.parser import HTMLParser

from benchtrail.analysis.values.entry import TrailEntry
from benchtrail.analysis.values.value import Value


@dataclass
class Element:
    """One with a `data-trail`."""

    tag: str
    id: str
    line: int
    value: str | None
    origin: str | None
    """What the link around it tells the reader."""
    target: str | None
    text: str = ""


class _Finder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[Element] = []
        self._open: Element | None = None
        self._link: dict[str, str | None] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # Of two attributes with one name, a browser takes the first.
        attributes = dict(reversed(attrs))
        if "data-trail" in attributes:
            link = (self._link.get("data-origin"), self._link.get("href"))
            self._open = Element(
                tag, attributes["data-trail"] or "", self.getpos()[0], attributes.get("value"), *link
            )
            self.found.append(self._open)
        elif tag == "a":
            self._link = attributes

    def handle_endtag(self, tag: str) -> None:
        if self._open and tag == self._open.tag:
            self._open = None
        if tag == "a":
            self._link = {}

    def handle_data(self, data: str) -> None:
        if self._open:
            self._open.text += data


def elements(html: bytes) -> list[Element]:
    finder = _Finder()
    # The parser gives up on some declarations. Values after one then count as missing.
    with suppress(AssertionError):
        finder.feed(html.decode(errors="replace"))
    return finder.found


def faults(
    found: Sequence[Element], entries: Sequence[TrailEntry], values: Mapping[str, Value]
) -> Iterator[tuple[int | None, str]]:
    """Each with its line. `values` are what the files give, by id, where they could be recomputed."""
    by_id: dict[str, list[TrailEntry]] = {}
    for entry in entries:
        by_id.setdefault(entry.id, []).append(entry)
    for element in found:
        if element.id not in by_id:
            yield (
                element.line,
                f'"{element.text}" has the trail id {element.id}, which has no entry for this page.',
            )
        elif fault := _fault(element, by_id[element.id], values.get(element.id)):
            yield element.line, fault
    present = {element.id for element in found}
    for trail_id, (entry, *_) in by_id.items():
        if trail_id not in present:
            yield None, f'"{entry.text}" ({trail_id}) is in the trail, and is not on this page.'
    if present == by_id.keys():
        yield from _first_out_of_place(found, by_id)


def _fault(element: Element, entries: Sequence[TrailEntry], value: Value | None) -> str | None:
    entry, name = entries[0], f'"{element.text}" ({element.id})'
    if element.tag == "path":
        if value is not None and not _states(element.text, value):
            return f"the point {name} should say {value.text}."
    elif all(element.text != other.text for other in entries):
        return f'the page shows "{element.text}", and the trail of {element.id} has "{entry.text}".'
    elif _number(element.value) != entry.value:
        return f"{name} has value={element.value!r}, and its trail has {entry.value!r}."
    if element.origin not in (None, entry.origin):
        return f"{name} is shown as {element.origin}, and its trail says {entry.origin}."
    if element.origin and not (element.target or "").endswith((f"#{element.id}", "#files")):
        return f"{name} links to another value's trail."
    return None


def _states(title: str, value: Value) -> bool:
    """Whether a point's title gives the value, to whichever precision its author chose."""
    texts = (
        replace(value, decimals=places).bare.text for places in (value.places, *range(13), *range(-12, 0))
    )
    return any(f": {text}{unit} · " in title for text in texts for unit in {value.unit, f" {value.unit}"})


def _number(text: str | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None


def _first_out_of_place(
    found: Sequence[Element], by_id: Mapping[str, Sequence[TrailEntry]]
) -> Iterator[tuple[int | None, str]]:
    expected = {place: entry for entries in by_id.values() for entry in entries for place in entry.places}
    for place, element in enumerate(found):
        if place not in expected or expected[place].id != element.id:
            due = f'"{expected[place].text}" ({expected[place].id})' if place in expected else "no value"
            yield element.line, f'"{element.text}" ({element.id}) stands where the trail has {due}.'
            return
    if len(expected) > len(found):
        yield None, f"the trail has {len(expected)} traced elements for this page, which has {len(found)}."
