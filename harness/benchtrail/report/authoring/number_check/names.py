"""Names, which prose may use though they hold numerals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from benchtrail.analysis.records import codec
from benchtrail.report.authoring.number_check.numerals import TypedNumber, all_numbers_in
from benchtrail.report.authoring.number_check.quantities import quantities_in
from benchtrail.runs import Store
from benchtrail.runs.labels import is_number

# A sentence shortens "NVIDIA GeForce RTX 5060 Ti" to "RTX 5060 Ti", and "Qwen3.5-9B" to "9B".
_PART_OF_A_NAME = re.compile(r"\b[A-Z]{2,} \d{3,}(?: Ti| Ada)?\b|(?<![\w.])\d[\d.]*(?:[BMKk]|-bit)\b")
_ROOM_FOR_INDENTS = 80


class Names:
    """Phrases that may hold numerals, such as "RTX 5060 Ti"."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names: dict[str, list[str]] = {}
        """By each of their words that is a number."""
        for name in names:
            for number in (*all_numbers_in(name), *quantities_in(name)):
                self._names.setdefault(number.word, []).append(name)

    def around(self, number: TypedNumber, text: str) -> str | None:
        """The name that this number of the text is a part of."""
        before_hyphen = number.word.partition("-")[0]
        for word in dict.fromkeys((number.word, before_hyphen)):
            for name in self._names.get(word, ()):
                reach = len(name) + _ROOM_FOR_INDENTS
                start = max(number.position - reach, 0)
                for match in _name_pattern(name).finditer(text, start, number.position + reach):
                    if match.start() <= number.position < match.end():
                        return name
        return None


def _name_pattern(name: str) -> re.Pattern[str]:
    phrase = r"\s+".join(map(re.escape, name.split()))
    return re.compile(rf"(?<!\w){phrase}(?!\w|[.,]\d)")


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
