"""What a page shows, held against its entries in the trail."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from itertools import chain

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


@dataclass(frozen=True)
class Discrepancy:
    what: str
    line: int | None = None


class _Finder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.traced: list[Element] = []
        self._open: Element | None = None
        self._link: dict[str, str | None] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # Of two attributes with one name, a browser takes the first.
        attributes = dict(reversed(attrs))
        if "data-trail" in attributes:
            line, _ = self.getpos()
            self._open = Element(
                tag=tag,
                id=attributes["data-trail"] or "",
                line=line,
                value=attributes.get("value"),
                origin=self._link.get("data-origin"),
                target=self._link.get("href"),
            )
            self.traced.append(self._open)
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
    return finder.traced


def faults(
    traced: Sequence[Element], entries: Sequence[TrailEntry], values: Mapping[str, Value]
) -> Iterator[Discrepancy]:
    """`values` are what the files give, by id, where they could be recomputed."""
    by_id: dict[str, list[TrailEntry]] = {}
    for entry in entries:
        by_id.setdefault(entry.id, []).append(entry)
    for element in traced:
        if element.id not in by_id:
            what = f'"{element.text}" has the trail id {element.id}, which has no entry for this page.'
            yield Discrepancy(what, element.line)
        elif fault := _fault(element, by_id[element.id], values.get(element.id)):
            yield Discrepancy(fault, element.line)
    present = {element.id for element in traced}
    for trail_id, uses in by_id.items():
        if trail_id not in present:
            yield Discrepancy(f'"{uses[0].text}" ({trail_id}) is in the trail, and is not on this page.')
    if present == by_id.keys():
        yield from _first_out_of_place(traced, by_id)


def _fault(element: Element, entries: Sequence[TrailEntry], value: Value | None) -> str | None:
    entry = entries[0]
    name = f'"{element.text}" ({element.id})'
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
    for places in (value.places, *range(13), *range(-12, 0)):
        number = replace(value, decimals=places).bare.text
        if f": {number} {value.unit} · " in title or f": {number}{value.unit} · " in title:
            return True
    return False


def _number(text: str | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None


def _first_out_of_place(
    traced: Sequence[Element], by_id: Mapping[str, Sequence[TrailEntry]]
) -> Iterator[Discrepancy]:
    expected = {}
    for entry in chain(*by_id.values()):
        for place in entry.places:
            expected[place] = entry
    for place, element in enumerate(traced):
        due = expected.get(place)
        if due is None or due.id != element.id:
            name = f'"{due.text}" ({due.id})' if due else "no value"
            yield Discrepancy(
                f'"{element.text}" ({element.id}) stands where the trail has {name}.', element.line
            )
            return
    if len(expected) > len(traced):
        yield Discrepancy(
            f"the trail has {len(expected)} traced elements for this page, which has {len(traced)}."
        )
