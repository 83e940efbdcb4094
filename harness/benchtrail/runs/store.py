"""The `data/` folder."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from benchtrail.analysis.formula import Formula, sources
from benchtrail.analysis.readings import Source
from benchtrail.analysis.tables import Table
from benchtrail.errors import CheckFailed, suggest
from benchtrail.runs import labels as label_rules
from benchtrail.runs.run import Run
from benchtrail.runs.selection import Selection
from benchtrail.runs.stored import StoredRun
from benchtrail.runs.study import Study, by_labels


class Store:
    """A study is read, and its hashes checked, when it is first asked for."""

    def __init__(self, folder: str | Path = "data") -> None:
        self.folder = Path(folder)
        self._studies: dict[str, Study] = {}
        self._stored: dict[str, StoredRun] = {}
        self._current: dict[tuple[str, bool], Selection] = {}
        folders = (path.name for path in self.folder.glob("*") if path.is_dir() and path.name[0] != ".")
        self.names = sorted(folders, key=label_rules.natural)

    def study(self, name: str) -> Study:
        if name not in self.names:
            remedy = "Measure something with benchtrail run, or put a table in data/<study>/tables/."
            raise CheckFailed(
                f'There is no study "{name}" under data/.',
                suggest(str(name), self.names) if self.names else remedy,
            )
        if name not in self._studies:
            self._studies[name] = study = Study(self.folder / name)
            self._stored.update((run.path, run) for run in study.stored)
        return self._studies[name]

    def studies(self) -> list[Study]:
        return [self.study(name) for name in self.names]

    def runs(self, study: str, /, *, allow_failed: bool = False, **labels: object) -> Selection:
        """The current runs that have these labels. `id=` pins runs, superseded ones too."""
        found = self.study(study).check()
        if (pinned := labels.pop("id", None)) is not None:
            return _select(found, _pin(found, pinned), allow_failed, pinned=True).where(**labels)
        if (key := (study, bool(allow_failed))) not in self._current:
            self._current[key] = _select(found, found.current, allow_failed, pinned=False)
        return self._current[key].where(**labels)

    def run(self, study: str, /, *, allow_failed: bool = False, **labels: object) -> Run:
        """The one current run that has these labels, with its repeats pooled."""
        return self.runs(study, allow_failed=allow_failed, **labels).one()

    def stored(self, path: str) -> StoredRun | None:
        """The run that a formula's source names; None for a table."""
        self.study(path.split("/")[1])
        return self._stored.get(path)

    def table(self, path: str) -> Table:
        """The table that a formula's source names."""
        return next(table for table in self.study(path.split("/")[1]).tables if table.path == path)

    def file(self, path: str) -> Path:
        """Where a file lies that the site has under `path`."""
        return self.folder / path.removeprefix("data/")

    def files(self, formula: Formula) -> dict[str, str]:
        """The SHA-256 of every file behind a formula, by path."""
        return self.hashes(sources(formula))

    def hashes(self, paths: Iterable[str]) -> dict[str, str]:
        """The SHA-256 of every file of these runs and tables, by path."""
        files: dict[str, str] = {}
        for path in paths:
            run = self.stored(path)
            files.update(run.hashes if run else {path: self.study(path.split("/")[1]).hashes[path]})
        return files


def _select(study: Study, candidates: Sequence[Source], allow_failed: bool, *, pinned: bool) -> Selection:
    if not candidates:
        raise CheckFailed(
            f'The study "{study.name}" has no runs or tables yet.', "Measure or import some first."
        )
    return Selection.of(
        Run(group, allow_failed=allow_failed, pinned=pinned) for group in by_labels(candidates)
    )


def _pin(study: Study, wanted: object) -> list[StoredRun]:
    known = {run.id: run for run in study.stored}
    ids = [str(item) for item in wanted] if isinstance(wanted, list | tuple) else [str(wanted)]
    for run_id in ids:
        if run_id not in known:
            raise CheckFailed(f'The study "{study.name}" has no run "{run_id}".', suggest(run_id, known))
    return [known[run_id] for run_id in dict.fromkeys(ids)]
