"""The number check: a word that begins with a numeral, and is not traced, fails the build."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from html import unescape

from benchtrail.analysis.records import codec
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.expand import JINJA_TAG
from benchtrail.report.authoring.numerals import Scanner
from benchtrail.report.authoring.page import Page
from benchtrail.runs import Store
from benchtrail.runs.labels import is_number

_NOT_PROSE = re.compile(
    rf"{JINJA_TAG.pattern}|^[ \t]*(```|~~~).*?^[ \t]*\1|`[^`\n]*`|<!--.*?-->|\]\([^)\n]*\)|</?[a-zA-Z][^<>\n]*>"
    r"|^[ \t>]*\d+[.)] |\[\^[^\]\n]*\]",
    re.DOTALL | re.MULTILINE,
)
_EMPHASIS = re.compile(r"\*|(?<!\w)_+|_+(?!\w)")
_NUMBER_AND_UNIT = re.compile(r"([\d,]*\.?\d+)\s?(.*)")
# A sentence shortens "NVIDIA GeForce RTX 5060 Ti" to "RTX 5060 Ti", and "Qwen3.5-9B" to "9B".
_PART_OF_A_NAME = re.compile(r"\b[A-Z]{2,} \d{3,}(?: Ti| Ada)?\b|(?<![\w.])\d[\d.]*(?:[BMKk]|-bit)\b")


def names_in(store: Store) -> set[str]:
    """Labels, models, hardware and cited titles. A bare number is not a name, whichever label holds it."""
    names: set[object] = set()
    for study in store.studies():
        names.update((study.name, study.title))
        if study.source:
            names.add(study.source.title)
        for source in study.current:
            names.update(source.labels.values())
        for run in study.stored:
            names.update(run.labels.values())
            names.add(run.id)
            for section in (run.manifest.engine, run.manifest.host, run.manifest.weights):
                names.update(_strings(codec.encode(section)))
    texts = {name for name in names if isinstance(name, str) and not is_number(name)}
    for name in list(texts):
        texts.update(_PART_OF_A_NAME.findall(name))
    return texts


def _strings(tree: object) -> Iterator[str]:
    if isinstance(tree, dict):
        yield from _strings(list(tree.values()))
    elif isinstance(tree, list):
        for item in tree:
            yield from _strings(item)
    elif isinstance(tree, str):
        yield tree


def check(page: Page, prose: str, scanner: Scanner) -> list[CheckFailed]:
    """`prose` is read from the rendered page; the source is searched only to name the line."""
    problems = []
    for in_macro in page.context.typed:
        for typed in scanner.scan(in_macro.text):
            problem = _typed_by_hand(typed.with_unit, in_macro.where)
            problems.append(Doubt(*problem.args) if in_macro.is_claim else problem)
    in_prose = list(scanner.scan(prose))
    places = _places(page, scanner) if in_prose else {}
    for typed in in_prose:
        queue = places.get(typed.word)
        if not queue:
            where = _any_place(page, typed.word)
        elif len(queue) == 1:
            # A loop prints one line many times, so the last place stays on offer.
            where = queue[0]
        else:
            where = queue.popleft()
        problems.append(_typed_by_hand(typed.with_unit, where))
    return problems


def _places(page: Page, scanner: Scanner) -> dict[str, deque[str]]:
    """The lines on which each typed number stands in the page's source."""
    places: dict[str, deque[str]] = defaultdict(deque)
    for source in page.sources:
        masked = _NOT_PROSE.sub(lambda match: " " + "\n" * match[0].count("\n"), source.text)
        for number, line in enumerate(masked.split("\n"), 1):
            for typed in scanner.scan(unescape(_EMPHASIS.sub("", line))):
                places[typed.word].append(source.at(number))
    return places


def _any_place(page: Page, word: str) -> str:
    for source in page.sources:
        position = source.text.find(word)
        if position >= 0:
            return source.at(1 + source.text.count("\n", 0, position))
    return f"{page.source.name}:1"


def _typed_by_hand(shown: str, where: str) -> CheckFailed:
    number = "…"
    unit = ""
    if parts := _NUMBER_AND_UNIT.match(shown):
        number = parts[1].replace(",", "")
        unit = parts[2]
    return CheckFailed(
        f'"{shown}" is typed by hand.',
        'Take it from the data, as in {{ run("study", profile="name").decode_rate.p50 }},\n'
        f'or declare it with given({number}, "{unit}", "why").\n'
        "If it is part of a name, list that name under names: in mkdocs.yml.",
        where,
    )
