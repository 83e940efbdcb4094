"""One folder under `data/`: its runs, which of them are current, and its tables."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from benchtrail.analysis.readers.readings import Source
from benchtrail.analysis.readers.tables import tables
from benchtrail.analysis.values.evaluate import without_repeat
from benchtrail.errors import Problems, UserError
from benchtrail.runs.disk import citation, superseding
from benchtrail.runs.disk.stored import StoredRun, being_written

S = TypeVar("S", bound=Source)


class Study:
    """Everything that could be read. What could not is in `problems`, and `check` raises it."""

    def __init__(self, folder: Path, earlier: Study | None = None) -> None:
        """`earlier` lends its runs and tables where the hashes prove them to be the same."""
        self.folder = folder
        self.name = folder.name
        self.title = folder.name
        self.source: citation.Citation | None = None
        self.stored: list[StoredRun] = []
        """Every finished run, oldest first, failed and superseded ones too."""
        self.in_progress: list[str] = []
        self.tables: list[tables.Table] = []
        self.hashes: dict[str, str] = {}
        self.problems: list[UserError] = []
        earlier_runs = {}
        earlier_tables = {}
        if earlier:
            earlier_runs = {run.path: run for run in earlier.stored}
            earlier_tables = {(table.path, earlier.hashes[table.path]): table for table in earlier.tables}

        with self._collecting():
            title, self.source = citation.read(folder / "study.yml", f"data/{self.name}/study.yml")
            self.title = title or self.name
        for path in _visible(folder / "runs"):
            with self._collecting():
                self._add_run(path, earlier_runs)
        for path in _visible(folder / "tables"):
            with self._collecting():
                self._add_table(path, earlier_tables)
        self.stored.sort(key=lambda run: (run.manifest.started, run.id))
        superseding.mark(self.stored)

    @property
    def current(self) -> list[Source]:
        """The newest attempt of each label set, whether or not it failed, and the rows of every table."""
        current: list[Source] = [run for run in self.stored if not run.superseded]
        for table in self.tables:
            current += table.runs
        return current

    def check(self) -> Study:
        if self.problems:
            raise Problems(self.problems)
        return self

    def _add_run(self, path: Path, known: Mapping[str, StoredRun]) -> None:
        if being_written(path):
            self.in_progress.append(path.name)
        elif path.is_dir():
            run = StoredRun.open(path)
            same = known.get(run.path)
            self.stored.append(same if same and same.hashes == run.hashes else run)
            self.hashes.update(run.hashes)

    def _add_table(self, path: Path, known: Mapping[tuple[str, str], tables.Table]) -> None:
        if path.suffix.lower() in (".csv", ".tsv") and path.is_file():
            with path.open("rb") as file:
                data = file.read(tables.MAX_BYTES + 1)
            name = f"data/{self.name}/tables/{path.name}"
            digest = hashlib.sha256(data).hexdigest()
            self.tables.append(known.get((name, digest)) or tables.parse(data, name))
            self.hashes[name] = digest

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        try:
            yield
        except Problems as problems:
            self.problems.extend(problems.errors)
        except UserError as error:
            self.problems.append(error)
        except OSError as error:
            self.problems.append(UserError(f"{error.strerror}.", "Make it readable.", str(error.filename)))


def by_labels(runs: Iterable[S]) -> list[list[S]]:
    """Runs that differ in nothing but `repeat`, together."""
    groups: dict[frozenset[tuple[str, str]], list[S]] = {}
    for run in runs:
        groups.setdefault(without_repeat(run.labels), []).append(run)
    return list(groups.values())


def _visible(folder: Path) -> list[Path]:
    # Editors and spreadsheets leave lock files that begin with a dot or a tilde.
    return sorted(path for path in folder.glob("*") if not path.name.startswith((".", "~")))
