"""The number check: a word that begins with a numeral, and is not traced, fails the build."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from html import unescape

from benchtrail.analysis.records import codec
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
# A sentence shortens "NVIDIA GeForce RTX 5060 Ti" to "RTX 5060 Ti", and "Qwen3.5-9B" to "9B".
_PART_OF_A_NAME = re.compile(r"\b[A-Z]{2,} \d{3,}(?: Ti| Ada)?\b|(?<![\w.])\d[\d.]*(?:[BMKk]|-bit)\b")


def names_in(store: Store) -> set[str]:
    """Labels, models, hardware and cited titles. A bare number is not a name, whichever label holds it."""
    names: set[object] = set()
    for study in store.studies():
        names.update((study.name, study.title, study.source.title if study.source else ""))
        for source in study.current:
            names.update(source.labels.values())
        for run in study.stored:
            names.update(run.labels.values())
            names.add(run.id)
            for section in (run.manifest.engine, run.manifest.host, run.manifest.weights):
                names.update(_strings(codec.encode(section)))
    texts = {name for name in names if isinstance(name, str) and not is_number(name)}
    return texts | {part for name in texts for part in _PART_OF_A_NAME.findall(name)}


def _strings(tree: object) -> Iterator[str]:
    if isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from _strings(item)
    elif isinstance(tree, str):
        yield tree


def check(page: Page, prose: str, scanner: Scanner) -> list[CheckFailed]:
    """`prose` is read from the rendered page; the source is searched only to name the line."""
    found = [(shown, own.where) for own in page.context.typed for _, shown in scanner.scan(own.text)]
    if typed := list(scanner.scan(prose)):
        places = _places(page, scanner)
        for word, shown in typed:
            # A loop prints one line many times, so the last place stays on offer.
            queue = places[word] or deque([_any_place(page, word)])
            found.append((shown, queue.popleft() if len(queue) > 1 else queue[0]))
    return [_typed_by_hand(shown, where) for shown, where in found]


def _places(page: Page, scanner: Scanner) -> dict[str, deque[str]]:
    places: dict[str, deque[str]] = defaultdict(deque)
    for source in page.sources:
        masked = _NOT_PROSE.sub(lambda match: " " + "\n" * match[0].count("\n"), source.text)
        for number, line in enumerate(masked.split("\n"), 1):
            for word, _ in scanner.scan(unescape(re.sub(r"\*|(?<!\w)_+|_+(?!\w)", "", line))):
                places[word].append(source.at(number))
    return places


def _any_place(page: Page, word: str) -> str:
    for source in page.sources:
        if (position := source.text.find(word)) >= 0:
            return source.at(1 + source.text.count("\n", 0, position))
    return f"{page.source.name}:1"


def _typed_by_hand(shown: str, where: str) -> CheckFailed:
    parts = re.match(r"([\d,]*\.?\d+)\s?(.*)", shown)
    number, unit = (parts[1].replace(",", ""), parts[2]) if parts else ("…", "")
    return CheckFailed(
        f'"{shown}" is typed by hand.',
        'Take it from the data, as in {{ run("study", profile="name").decode_rate.p50 }},\n'
        f'or declare it with given({number}, "{unit}", "why").\n'
        "If it is part of a name, list that name under names: in mkdocs.yml.",
        where,
    )
