"""The samples of a timed command or of a script, as readings."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Mapping

from benchtrail.analysis.readers import roles
from benchtrail.analysis.readers.readings import Gap, Missing, Reading, Samples
from benchtrail.analysis.records.manifest import OwnMetric
from benchtrail.analysis.records.sample import Sample


class OwnSamples:
    def __init__(self, records: Iterable[Sample], metrics: Mapping[str, OwnMetric]) -> None:
        self._metrics = metrics
        self._columns = {name: array("d") for name in metrics}
        self._starts = array("q")
        self._ends = array("q")
        self._rows = {name: array("I") for name in metrics}
        self.ids = array("q")
        row_roles = []
        for row, sample in enumerate(records):
            row_roles.append(roles.role_of(sample.phase, sample.error))
            self.ids.append(sample.id)
            if sample.counts:
                self._add(sample, row)
        self.row_roles = "".join(row_roles)
        """A letter for each line of the file."""

    def _add(self, sample: Sample, row: int) -> None:
        for name, number in sample.values.items():
            self._columns[name].append(number)
            self._rows[name].append(row)
        if sample.start is not None and sample.end is not None:
            self._starts.append(sample.start)
            self._ends.append(sample.end)

    @property
    def window(self) -> tuple[int, int] | None:
        """From the start of the first sample to the end of the last."""
        return (self._starts[0], self._ends[-1]) if self._starts else None

    def periods(self) -> Iterator[tuple[int, int]]:
        return zip(self._starts, self._ends, strict=True)

    def first_row_with(self, name: str, number: float) -> int:
        """Of those that count, from zero."""
        return self._rows[name][self._columns[name].index(number)]

    def names(self) -> list[str]:
        return list(self._columns)

    def reading(self, name: str) -> Reading | None:
        if name not in self._columns:
            return None
        if not self._columns[name]:
            return Gap(Missing.NOT_RECORDED, "no sample has it")
        return Samples(self._columns[name], self._metrics[name].unit)
