"""One folder under `data/`: its runs, which of them are current, and its tables."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TypeVar

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Source
from benchtrail.analysis.readers.tables import tables
from benchtrail.analysis.readers.tables.declarations import NO_DECLARATIONS, Declarations
from benchtrail.analysis.readers.tables.tables import Table
from benchtrail.analysis.records import git_leftovers
from benchtrail.analysis.values.evaluate import without_repeat
from benchtrail.doubts import Doubt
from benchtrail.errors import Problems, UserError
from benchtrail.hashing import sha256
from benchtrail.runs import moments
from benchtrail.runs.disk import citation, declared_metrics, machines, study_file, superseding
from benchtrail.runs.disk.stored import StoredRun, being_written
from benchtrail.runs.disk.table_doubts import doubts_about, unlike_rows

S = TypeVar("S", bound=Source)


def declarations_in(folder: Path) -> Declarations:
    """Without reading the study's runs. A file that cannot be read declares nothing, and `Study` says why."""
    where = f"data/{folder.name}/study.yml"
    try:
        return declared_metrics.read(study_file.load(folder / "study.yml", where), where).declarations
    except (UserError, OSError):
        return NO_DECLARATIONS


class Study:
    """Everything that could be read. What could not is in `problems`, and `check` raises it."""

    def __init__(self, folder: Path, earlier: Study | None = None, *, hash_tables_only: bool = False) -> None:
        """`earlier` lends its runs and tables where the hashes prove them to be the same."""
        self.folder = folder
        self.name = folder.name
        self.title = folder.name
        self.source: citation.Citation | None = None
        self.stored: list[StoredRun] = []
        """Every finished run, oldest first, failed and superseded ones too."""
        self.in_progress: list[str] = []
        self.tables_by_path: dict[str, Table] = {}
        self.hashes: dict[str, str] = {}
        self.problems: list[UserError] = []
        self._declared = declared_metrics.DeclaredMetrics()
        with self._collecting():
            self._read_study_file()
        self.declarations = self._declared.declarations

        earlier_runs = {}
        earlier_tables = {}
        if earlier and earlier.declarations == self.declarations:
            earlier_runs = {run.path: run for run in earlier.stored}
            earlier_tables = {(table.path, earlier.hashes[table.path]): table for table in earlier.tables}
        for path in _visible(folder / "runs"):
            with self._collecting():
                self._add_run(path)
        for path in filter(_is_table, _visible(folder / "tables")):
            with self._collecting():
                if hash_tables_only:
                    self.hashes[self._name_of(path)] = sha256(path)
                else:
                    self._add_table(path, earlier_tables)
        self.stored.sort(key=lambda run: (run.manifest.started, run.id))
        machines.assign(self.stored)
        self.stored = [_reused(run, earlier_runs.get(run.path)) for run in self.stored]
        superseding.mark(self.stored)
        if self._declared.entries:
            with self._collecting():
                for table in self._all_tables():
                    self._declared.check_units(table)

    @property
    def tables(self) -> list[Table]:
        return list(self.tables_by_path.values())

    @property
    def current(self) -> list[Source]:
        """The newest attempt of each label set, whether or not it failed, and the rows of every table."""
        current: list[Source] = [run for run in self.stored if not run.superseded]
        for table in self.tables:
            current += table.runs
        return current

    @property
    def own(self) -> list[StoredRun]:
        """Its runs without other people's repetitions, unless it has nothing else."""
        return [run for run in self.stored if not run.manifest.repetition] or self.stored

    @property
    def knows_machines(self) -> bool:
        """In older data, `machine` is a label like any other."""
        return any(run.manifest.host.hardware for run in self.own)

    def as_of(self, moment: str) -> Study:
        """With only the runs that had begun by then. Tables have no time, and stay as they are."""
        then = copy.copy(self)
        then.stored = [
            run.seen_as_of(moment) for run in self.stored if moments.had_begun(run.manifest, moment)
        ]
        machines.assign(then.stored)
        superseding.mark(then.stored)
        return then

    def outline(self) -> object:
        """All that its runs and tables hold but the tables' figures, as JSON for a hash."""
        of_tables = []
        for table in self.tables:
            rows = [(run.labels, run.notes) for run in table.runs]
            of_tables.append((table.path, repr(table.columns), rows))
        found = [*self._own_doubts, *chain.from_iterable(self._table_doubts.values())]
        return self.name, [run.hashes for run in self.stored], of_tables, list(map(str, found))

    def check_units(self, table: Table) -> None:
        """Of a table that is about to be added."""
        self._declared.check_units(table)

    def check(self) -> Study:
        if self.problems:
            raise Problems(self.problems)
        return self

    def state_doubts(self, used: Iterable[Source]) -> None:
        """Those about the study file, and about the tables that these runs come from."""
        for doubt in self._own_doubts:
            doubts.state(doubt)
        if self._table_doubts:
            for path in dict.fromkeys(source.path for source in used):
                for doubt in self._table_doubts.get(path, ()):
                    doubts.state(doubt)

    @cached_property
    def _own_doubts(self) -> list[Doubt]:
        tables = self._all_tables() if self._declared.entries else []
        workloads = {source.labels.get("workload", "") for source in self.current} - {""}
        return list(self._declared.doubts(tables, self._metrics_of_runs(), sorted(workloads)))

    def _metrics_of_runs(self) -> list[str]:
        """Their own, and the built-in ones. Empty unless the study file declares some."""
        if not self.stored or not self._declared.entries:
            return []
        names: list[str] = []
        for run in self.stored:
            names += run.manifest.metrics
            if run.values_table:
                names += [metrics.split(column.name)[0] for column in run.values_table.columns]
        return list(dict.fromkeys([*names, *metrics.METRICS]))

    @cached_property
    def _table_doubts(self) -> dict[str, list[Doubt]]:
        found = {table.path: doubts_about(table, self.declarations.units) for table in self.tables}
        for path, doubt in unlike_rows.in_two_files(self.tables).items():
            found[path].append(doubt)
        return {path: of_table for path, of_table in found.items() if of_table}

    def _all_tables(self) -> list[Table]:
        """With those in which its current imports keep their values."""
        imported = [run.values_table for run in self.stored if not run.superseded]
        return [*self.tables, *filter(None, imported)]

    def _read_study_file(self) -> None:
        where = f"data/{self.name}/study.yml"
        fields = study_file.load(self.folder / "study.yml", where)
        self._declared = declared_metrics.read(fields, where)
        title, self.source = citation.from_fields(fields, where)
        self.title = title or self.name

    def _add_run(self, path: Path) -> None:
        if being_written(path):
            self.in_progress.append(path.name)
        elif path.is_dir():
            run = StoredRun.open(path)
            run.study_declarations = self.declarations
            self.stored.append(run)
            self.hashes.update(run.hashes)

    def _add_table(self, path: Path, known: Mapping[tuple[str, str], Table]) -> None:
        with path.open("rb") as file:
            data = file.read(tables.MAX_BYTES + 1)
        name = self._name_of(path)
        git_leftovers.refuse(data, name, kept_by_hand=True)
        digest = hashlib.sha256(data).hexdigest()
        self.tables_by_path[name] = known.get((name, digest)) or tables.parse(data, name, self.declarations)
        self.hashes[name] = digest

    def _name_of(self, table: Path) -> str:
        return f"data/{self.name}/tables/{table.name}"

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


def _reused(run: StoredRun, earlier: StoredRun | None) -> StoredRun:
    if not earlier or earlier.hashes != run.hashes:
        return run
    is_named_alike = (earlier.labels, earlier.said_labels) == (run.labels, run.said_labels)
    return earlier if is_named_alike else run


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and path.is_file()


def _visible(folder: Path) -> list[Path]:
    # Editors and spreadsheets leave lock files that begin with a dot or a tilde.
    return sorted(path for path in folder.glob("*") if not path.name.startswith((".", "~")))
