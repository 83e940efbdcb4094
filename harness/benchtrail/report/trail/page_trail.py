"""The values that one page shows, and the HTML that ties each to its entry in the trail."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from markupsafe import Markup, escape

from benchtrail.analysis.metrics import display
from benchtrail.analysis.records import codec
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values.claims import ClaimTest, Retest
from benchtrail.analysis.values.entry import Display, TrailEntry
from benchtrail.analysis.values.value import Value
from benchtrail.report.trail import links, sentences
from benchtrail.report.trail.explain import Step

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

SHOWN = re.compile(r'<[a-z]+ [^<>]*?\bdata-trail="([0-9a-f]+)"')
"""Finds the id of each traced element."""


@dataclass(frozen=True)
class ShownValue:
    value: Value
    text: str
    claim: ClaimTest | None
    page: str
    retest: Retest | None = None
    rests_on: Mapping[str, Value] = field(default_factory=dict)
    """What a claim's test reads besides its value, as `sentences.of_claim` takes it."""

    def account(self, steps: Mapping[str, Step]) -> sentences.Account | None:
        """Why it holds, if it is a claim. `steps` are those of the page's values."""
        if not self.claim:
            return None
        rests_on = {name: steps[value.id] for name, value in self.rests_on.items()}
        return sentences.of_claim(self.text, self.claim, steps[self.value.id], rests_on)

    @property
    def record(self) -> TrailEntry:
        """Its entry in the trail, still without its files and its places."""
        value = self.value
        return TrailEntry(
            id=value.id,
            page=self.page,
            text=self.text,
            value=value.require(),
            unit=value.unit,
            n=value.count,
            origin=value.origin,
            formula=value.formula,
            display=Display(value.places, value.unit_shown, value.signed),
            interval=value.interval,
            method=value.method,
            notes=value.notes,
            status=value.status,
            claim=self.claim,
            retest=self.retest,
            files=[],
            places=[],
        )

    @cached_property
    def entry(self) -> Json:
        fields = codec.encode(self.record)
        del fields["files"], fields["places"]
        return fields

    @cached_property
    def encoded_entry(self) -> str:
        return encode(self.entry)


@dataclass
class PageTrail:
    file: str
    """The page's HTML file within the site."""
    explained_in: str | None = None
    """The page that its values link to. A run's page explains its own."""
    shown: dict[tuple[str, str], ShownValue] = field(default_factory=dict)
    """By id and text."""

    @property
    def values(self) -> list[Value]:
        """Those that it shows, and then those that only its claims rest on."""
        values = [shown.value for shown in self.shown.values()]
        for shown in self.shown.values():
            values += shown.rests_on.values()
        return values

    def href(self, path: str) -> str:
        """A link from this page to a file of the site."""
        return links.between(self.file, path)

    def href_of(self, value: Value) -> str:
        return f"{self.href(self.explained_in)}#{value.id}" if self.explained_in else "#files"

    def register(self, value: Value, text: str | None = None, claim: ClaimTest | None = None) -> Markup:
        """Lists a value in the trail, and gives the element that must then stand in the page.

        Other words than the value's own are a claim: without a test, that the value is what it is now.
        """
        number = value.require()
        if text is None:
            text = value.text
        elif text != value.text and claim is None:
            claim = ClaimTest(between=value.span or (number, number))
        if (value.id, text) not in self.shown:
            self.shown[value.id, text] = ShownValue(value, text, claim, self.file)
        return Markup(f'<data value="{display.plain(number)}" data-trail="{value.id}">{escape(text)}</data>')

    def add_retest(
        self, value: Value, text: str, test: ClaimTest, retest: Retest, rests_on: Mapping[str, Value]
    ) -> None:
        """To a claim that has been registered. Of two with the same words and value, the trail has the first."""
        shown = self.shown[value.id, text]
        if shown.claim == test:
            self.shown[value.id, text] = replace(shown, retest=retest, rests_on=rests_on)

    def link(self, value: Value, text: str | None = None, claim: ClaimTest | None = None) -> Markup:
        """A value, or words that rest on it, as a link to its trail."""
        element = self.register(value, text, claim)
        css_class = "bt-value bt-claim" if claim else "bt-value"
        link = (
            f'<a class="{css_class}" data-origin="{escape(value.origin)}" '
            f'href="{self.href_of(value)}" title="{escape(tooltip(value))}">{element}</a>'
        )
        # A run's own page has its status under its title.
        if value.status != "ok" and self.explained_in:
            link += f'<span class="bt-mark">{escape(value.status)} run</span>'
        return Markup(f"{link}{self.error_mark(value)}")

    def error_mark(self, value: Value) -> Markup:
        """The share of failed requests, where it is high. The page of a run has it among its figures."""
        rate = value.high_error_rate
        if rate is None or not self.explained_in:
            return Markup()
        return Markup(' <span class="bt-mark bt-lost">{} failed</span>').format(self.register(rate))


def unmarked(value: Value) -> Value:
    """For a place that shows the value's error rate apart from it."""
    return value if value.high_error_rate is None else replace(value, failures=None, better="")


def tooltip(value: Value) -> str:
    text = value.text if value.unit_shown else f"{value.text} {value.unit}".strip()
    parts = [text, value.origin]
    is_lone_cell = value.origin == "reported" and (value.count or 0) <= 1
    if value.count and not value.exact and not is_lone_cell:
        parts.append(f"n = {value.count:,}")
    if value.interval:
        parts.append(f"95 % interval {value.interval_text}, {value.interval.scope_text}")
    if (rate := value.high_error_rate) is not None:
        parts.append(f"{rate.text} of the requests failed")
    return " · ".join([*parts, *value.notes])
