"""Writes results as runs, and tables as they are."""

from __future__ import annotations

import csv
import io
import itertools
import math
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display
from benchtrail.analysis.readers import recorded
from benchtrail.analysis.records.manifest import Import, ImportedFile
from benchtrail.analysis.values import pooling
from benchtrail.importers import staging
from benchtrail.importers.formats.table import REPLACED, ImportedTable
from benchtrail.importers.result import Result, one_line
from benchtrail.importers.source_file import SourceFile
from benchtrail.runs import findings
from benchtrail.runs.findings import FindingKind
from benchtrail.runs.writer import RunWriter, new_id

COPIES_BYTES = 8 * 2**20
"""A file is kept with each of its runs, unless the copies would come to more than this. Then the first has it."""
TOLERANCE = 0.005
"""Tools start and stop their clocks a little differently. Beyond this share, a summary is said to differ."""


def store(
    data: Path, study: str, results: list[Result], tables: list[ImportedTable], *, with_text: bool
) -> list[str]:
    """Returns the ids of the new runs."""
    with staging.staged(data) as folder:
        attempt = new_id()
        copies = _Copies(results, with_text)
        ids = [_write(folder, study, result, attempt, copies) for result in results]
        for table in tables:
            _write_table(table, data / study, folder / study)
    return ids


def _write_table(table: ImportedTable, study: Path, staged: Path) -> None:
    (staged / "tables").mkdir(parents=True, exist_ok=True)
    (staged / "tables" / table.name).write_bytes(table.data)
    # The table that it replaces may have been edited by hand, and be the only copy.
    if (earlier := study / "tables" / table.name).is_file():
        (staged / REPLACED).mkdir(exist_ok=True)
        shutil.copyfile(earlier, staged / REPLACED / f"{earlier.stem}-{new_id()}{earlier.suffix}")


class _Copies:
    def __init__(self, results: list[Result], with_text: bool) -> None:
        self.with_text = with_text
        self._uses = Counter(source for result in results for source in (*result.sources, *result.logs))
        self._data: dict[SourceFile, bytes] = {}
        self._first: dict[SourceFile, str] = {}

    def keep(self, source: SourceFile, run: RunWriter, stem: str) -> ImportedFile:
        kept_as = self._copy(source, run, stem)
        return ImportedFile(name=one_line(source.path.name), sha256=source.sha256, kept_as=kept_as)

    def _copy(self, source: SourceFile, run: RunWriter, stem: str) -> str:
        if source not in self._data:
            self._data[source] = source.publishable(with_text=self.with_text).encode(errors="replace")
        if source in self._first and len(self._data[source]) * self._uses[source] > COPIES_BYTES:
            return self._first[source]
        # Never .md, .html or .csv, which the site or a reader's spreadsheet would act on.
        name = stem + {0: ".txt", 1: ".json"}.get(len(source.documents), ".jsonl")
        (run.folder / name).write_bytes(self._data[source])
        self._first.setdefault(source, f"../{run.manifest.id}/{name}")
        return name


def _write(data: Path, study: str, result: Result, attempt: str, copies: _Copies) -> str:
    with RunWriter(
        data,
        {**result.labels, "study": study},
        "imported",
        result.attempt or attempt,
        settings=result.settings,
        host=result.host,
        engine=result.engine,
        weights=result.weights,
    ) as run:
        if result.requests:
            run.add_requests(result.requests)
        if result.chunks:
            run.add_chunk_times(result.chunks)
        if result.values:
            headings = [f"{name} [{unit}]" for name, unit in result.values]
            (run.folder / recorded.VALUES).write_bytes(
                _csv(headings, itertools.zip_longest(*result.values.values()))
            )
        if result.telemetry:
            columns = list(
                dict.fromkeys(["time", "gpu", *(name for row in result.telemetry for name in row)])
            )
            rows = ([row.get(name) for name in columns] for row in result.telemetry)
            (run.folder / recorded.TELEMETRY).write_bytes(_csv(columns, rows))
        run.close_files()

        sources = [
            copies.keep(source, run, f"source-{number}" if number > 1 else "source")
            for number, source in enumerate([*result.sources, *result.logs], 1)
        ]
        run.manifest.imported = Import(
            tool=one_line(result.tool),
            measured=one_line(result.measured) or None,
            sources=sources,
            holds_text=copies.with_text and any(source.holds_text for source in result.sources),
            fingerprints=[*result.fingerprints, *(log.sha256 for log in result.logs)],
        )
        for kind, message in (result.findings | _differences(run, result)).items():
            run.add_finding(kind, message, tolerated=True)
        run.status = result.status
    return run.manifest.id


def _csv(headings: Sequence[str], rows: Iterable[Sequence[float | None]]) -> bytes:
    text = io.StringIO()
    cells = ([None if number is None else display.plain(number) for number in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(itertools.chain([headings], cells))
    return text.getvalue().encode()


def _differences(run: RunWriter, result: Result) -> dict[FindingKind, str]:
    """Sets the tool's own figures against what will be read from the files just written."""
    written, found = run.so_far(), []
    for name, theirs in result.claimed.items():
        ours = pooling.metric_value({"op": "metric", "name": name}, [written])
        if theirs is None or not math.isfinite(theirs) or ours.number is None:
            continue
        if not math.isclose(theirs, ours.number, rel_tol=0 if name == "requests" else TOLERANCE):
            places = 0 if name == "requests" else max(ours.places, 2)
            spelled = (display.with_unit(display.spell(x, places), ours.unit) for x in (theirs, ours.number))
            found.append("{} is {} there and {} here".format(metrics.title(name), *spelled))
    if not found:
        return {}
    more = f"; and {len(found) - 4} more" if len(found) > 4 else ""
    listed = "; ".join(found[:4])
    return {findings.SUMMARY_DIFFERS: f"The tool's own summary differs from its records: {listed}{more}."}
