"""Goes through all that a reader sees of a page, and decides what each number in it leads to.

A word that begins with a numeral, in the text, fails the build. A number hidden in a word, or one outside the
text, is a doubt. A quantity in words is a warning.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from benchtrail.doubts import Doubt
from benchtrail.report.authoring.context import LetThrough
from benchtrail.report.authoring.finish import Finished
from benchtrail.report.authoring.number_check import front_matter, messages
from benchtrail.report.authoring.number_check.messages import Spot
from benchtrail.report.authoring.number_check.names import Names
from benchtrail.report.authoring.number_check.numerals import TypedNumber, numbers_in
from benchtrail.report.authoring.number_check.places import Places
from benchtrail.report.authoring.number_check.quantities import quantities_in
from benchtrail.report.authoring.page import Page
from benchtrail.report.authoring.placeholders import TypedText
from benchtrail.report.files.output import Output


@dataclass(frozen=True)
class _Passage:
    text: str
    spot: Spot
    where: str = ""
    """Empty where the page's source must be searched for the line."""
    is_certain: bool = False
    """Whether a word that begins with a numeral is an error here, and not only a doubt."""


def check_page(page: Page, finished: Finished, meta: Mapping[str, Any], site_names: Names) -> None:
    own_names = Names(front_matter.names(page, meta))
    checker = _Checker(
        page.context.output, Places(page.sources, [site_names, own_names]), site_names, own_names
    )
    for passage in _passages(page, finished, meta):
        checker.check(passage)
    for name in checker.own_names_used:
        page.context.let_through[LetThrough(name, "names")] = None


def check_settings(texts: Iterable[TypedText], site_names: Names, output: Output) -> None:
    """Words of the settings file that belong to no one page."""
    checker = _Checker(output, Places([], []), site_names, Names([]))
    for typed in texts:
        checker.check(_Passage(typed.text, Spot.SETTINGS, typed.where))


def _passages(page: Page, finished: Finished, meta: Mapping[str, Any]) -> Iterator[_Passage]:
    for typed in page.context.typed:
        if typed.is_claim:
            yield _Passage(typed.text, Spot.CLAIM, typed.where)
        else:
            yield _Passage(typed.text, Spot.MACRO, typed.where, is_certain=True)
    yield _Passage(finished.prose, Spot.PROSE, is_certain=True)
    for typed in finished.attributes:
        yield _Passage(typed.text, Spot.ATTRIBUTE, typed.where)
    for key in ("title", "subtitle", "description"):
        if key in meta:
            where = page.source.at_key(key)
            yield _Passage(str(meta[key]), Spot.FRONT_MATTER, where, is_certain=key == "title")
    for typed in page.navigation_titles:
        yield _Passage(typed.text, Spot.SETTINGS, typed.where)


class _Checker:
    def __init__(self, output: Output, places: Places, site_names: Names, own_names: Names) -> None:
        self.own_names_used: list[str] = []
        self._output = output
        self._places = places
        self._site_names = site_names
        self._own_names = own_names

    def check(self, passage: _Passage) -> None:
        for number in numbers_in(passage.text):
            if not self._is_in_a_name(number, passage):
                self._report(number, passage)
        if passage.spot is Spot.CLAIM:
            return
        for quantity in quantities_in(passage.text):
            if not self._is_in_a_name(quantity, passage):
                where = self._where(quantity.word, passage)
                self._output.warnings.append(messages.quantity_in_words(quantity.word, passage.spot, where))

    def _is_in_a_name(self, number: TypedNumber, passage: _Passage) -> bool:
        if self._site_names.around(number, passage.text):
            return True
        name = self._own_names.around(number, passage.text)
        if name:
            self.own_names_used.append(name)
        return bool(name)

    def _report(self, number: TypedNumber, passage: _Passage) -> None:
        spot = passage.spot
        is_from_jinja = passage.where and spot in (Spot.MACRO, Spot.ATTRIBUTE)
        if is_from_jinja and not self._places.find(number.word):
            spot = Spot.COMPUTED
        problem = messages.typed_number(number, spot, self._where(number.word, passage))
        if number.is_hidden or not passage.is_certain:
            problem = Doubt(problem.what, problem.remedy, problem.where)
        self._output.report(problem)

    def _where(self, words: str, passage: _Passage) -> str:
        if passage.where:
            return passage.where
        if passage.spot is Spot.PROSE:
            return self._places.next_in_prose(words)
        return self._places.anywhere(passage.text, words)
