"""The `data/` folder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

from benchtrail.analysis.readers.readings import Source
from benchtrail.analysis.readers.tables.tables import Table
from benchtrail.analysis.records.paths import source
from benchtrail.errors import CheckFailed, suggest
from benchtrail.runs import labels as label_rules
from benchtrail.runs import moments
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.disk.study import Study, by_labels
from benchtrail.runs.labels import MACHINE
from benchtrail.runs.run import Run
from benchtrail.runs.selection import Selection, sorted_by_ranks

_NO_STUDIES = "Is this the project's folder? If so, measure with benchtrail run, or import some results."


class Store:
    """A study is read, and its hashes checked, when it is first asked for."""

    def __init__(
        self, folder: str | Path = "data", earlier: Store | None = None, *, hash_tables_only: bool = False
    ) -> None:
        """What `earlier` has parsed and computed is used again, where the files have the same hashes.

        `hash_tables_only` is for a published site. It may have no study files, so its formulas say how to read a table.
        """
        self._hash_tables_only = hash_tables_only
        self.folder = Path(folder)
        self._studies: dict[str, Study] = {}
        self._stored: dict[str, StoredRun] = {}
        self._current: dict[tuple[str, bool, bool], _Current] = {}
        self._earlier_studies: dict[str, Study] = {}
        self._earlier_current: dict[tuple[str, bool, bool], _Current] = {}
        self.moment = ""
        """The time at which it sees the studies; empty for now."""
        self.tables_asked_for: set[str] = set()
        """The paths of those whose figures it has handed out, so that a build knows what a page depends on."""
        self._past: dict[str, Store] = {}
        if earlier:
            self._earlier_studies = earlier._studies
            self._earlier_current = earlier._current
        folders = (path.name for path in self.folder.glob("*") if path.is_dir() and path.name[0] != ".")
        self.names = sorted(folders, key=label_rules.natural)

    def study(self, name: str) -> Study:
        if name not in self.names:
            remedy = suggest(str(name), self.names) if self.names else _NO_STUDIES
            raise CheckFailed(f'There is no study "{name}" under data/.', remedy)
        if name not in self._studies:
            study = Study(
                self.folder / name, self._earlier_studies.get(name), hash_tables_only=self._hash_tables_only
            )
            self._studies[name] = study
            self._stored.update((run.path, run) for run in study.stored)
        return self._studies[name]

    def studies(self) -> list[Study]:
        return [self.study(name) for name in self.names]

    def as_of(self, when: object) -> Store:
        """The same data, with what was newest at that time."""
        moment = moments.read(when)
        if moment and moment not in self._past:
            self._past[moment] = _PastStore(self, moment)
        return self._past[moment] if moment else self

    def runs(self, study: str, /, *, allow_failed: bool = False, **labels: object) -> Selection:
        """The current runs that have these labels, or those of the time `as_of=`. `id=` pins any runs."""
        checked = self.study(study).check()
        if "as_of" in labels and not any("as_of" in source.labels for source in checked.current):
            when = labels.pop("as_of")
            store = self if when is None else self.as_of(when)
            return store.runs(study, allow_failed=allow_failed, **labels)
        pinned = labels.pop("id", None)
        if pinned is not None:
            groups = by_labels(_pin(self.as_of(moments.NOW).study(study), pinned))
            runs = [Run(group, allow_failed=allow_failed, pinned=True) for group in groups]
            return Selection.of(runs).where(**labels)
        try:
            selection = self._current_runs(checked, bool(allow_failed), MACHINE in labels).where(labels)
        except CheckFailed:
            # A doubt may be the reason, as when a setting that was read as a metric is asked for as a label.
            checked.state_doubts(checked.current)
            raise
        selected = list(chain.from_iterable(run.sources for run in selection))
        checked.state_doubts(selected)
        self.tables_asked_for.update(each.path for each in selected if not isinstance(each, StoredRun))
        selection.must_name_machines = checked.knows_machines and MACHINE not in labels
        return selection

    def _current_runs(self, study: Study, allow_failed: bool, with_repetitions: bool) -> _Current:
        key = (study.name, allow_failed, with_repetitions)
        if key not in self._current:
            left_out = set() if with_repetitions else set(study.stored) - set(study.own)
            sources = [
                source
                for source in study.current
                if not isinstance(source, StoredRun) or source not in left_out
            ]
            if not sources:
                raise self._has_no_runs(study)
            self._current[key] = _Current(sources, allow_failed, self._earlier_current.get(key))
        return self._current[key]

    def _has_no_runs(self, study: Study) -> CheckFailed:
        if later := self.as_of(moments.NOW).study(study.name).stored:
            first = moments.in_words(later[0].manifest.started[:19])
            what = f'The study "{study.name}" had no runs as of {moments.in_words(self.moment)}.'
            return CheckFailed(what, f"Its first is of {first}. Choose a later as_of.")
        return CheckFailed(
            f'The study "{study.name}" has no runs or tables yet.', "Measure or import some first."
        )

    def run(self, study: str, /, *, allow_failed: bool = False, **labels: object) -> Run:
        """The one current run that has these labels, with its repeats pooled."""
        return self.runs(study, allow_failed=allow_failed, **labels).one()

    def study_of(self, path: str) -> Study:
        """The study that a formula's source lies in."""
        return self.study(source(path).study)

    def stored(self, path: str) -> StoredRun | None:
        """The run that a formula's source names; None for a table."""
        self.study_of(path)
        return self._stored.get(path)

    def table(self, path: str) -> Table:
        """The table that a formula's source names."""
        return self.study_of(path).tables_by_path[path]

    def file(self, path: str) -> Path:
        """Where a file lies that the site has under `path`."""
        return self.folder / path.removeprefix("data/")

    def hashes(self, paths: Iterable[str]) -> dict[str, str]:
        """The SHA-256 of every file of these runs and tables, by path."""
        files: dict[str, str] = {}
        for path in paths:
            if run := self.stored(path):
                files.update(run.hashes)
            else:
                files[path] = self.study_of(path).hashes[path]
        return files


class _PastStore(Store):
    def __init__(self, present: Store, moment: str) -> None:
        super().__init__(present.folder)
        self.moment = moment
        self.tables_asked_for = present.tables_asked_for
        self._present = present

    def as_of(self, when: object) -> Store:
        return self._present.as_of(when)

    def study(self, name: str) -> Study:
        if name not in self._studies:
            self._studies[name] = self._present.study(name).as_of(self.moment)
        return self._studies[name]

    def stored(self, path: str) -> StoredRun | None:
        return self._present.stored(path)


class _Current:
    """The current runs of a study. Each is made when it is first selected, and keeps the values that it computes."""

    def __init__(self, sources: list[Source], allow_failed: bool, earlier: _Current | None) -> None:
        self._groups = by_labels(sources)
        self._allow_failed = allow_failed
        self._runs: dict[int, Run] = {}
        """By the position of their group."""
        self._reusable = {_object_ids(run.sources): run for run in earlier._runs.values()} if earlier else {}
        self._having: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        """By the name and the text of a label, the positions of the groups that have it."""
        for position, group in enumerate(self._groups):
            for name, label in group[0].labels.items():
                self._having[name][label].append(position)
        self._having.pop("repeat", None)

    def where(self, labels: Mapping[str, object]) -> Selection:
        """Looks among the few runs that can match. An error is worded from all of them."""
        shortlists = []
        for name, wanted in labels.items():
            if isinstance(wanted, str | int) and label_rules.text(wanted) in self._having.get(name, ()):
                shortlists.append(self._having[name][label_rules.text(wanted)])
        if shortlists and len(shortest := min(shortlists, key=len)) < len(self._groups):
            with suppress(CheckFailed):
                return self._in_order(shortest).where(**labels)
        return self._all.where(**labels)

    @cached_property
    def _all(self) -> Selection:
        return self._in_order(range(len(self._groups)))

    @cached_property
    def _ranks(self) -> dict[str, dict[str | None, int]]:
        """Of each label's texts. Whether they are versions is told from the whole study, and not from a part."""
        names = label_rules.ordered_names([self._having])
        return {name: label_rules.ranks(name, [None, *self._having[name]]) for name in names}

    def _in_order(self, positions: Iterable[int]) -> Selection:
        runs = list(map(self._run_at, positions))
        return Selection(sorted_by_ranks(runs, self._ranks))

    def _run_at(self, position: int) -> Run:
        if position not in self._runs:
            group = self._groups[position]
            run = self._reusable.get(_object_ids(group)) if self._reusable else None
            self._runs[position] = run or Run(group, allow_failed=self._allow_failed)
        return self._runs[position]


def _object_ids(sources: Iterable[object]) -> frozenset[int]:
    """A study hands on the very same objects for the files that have not changed."""
    return frozenset(map(id, sources))


def _pin(study: Study, wanted: object) -> list[StoredRun]:
    known = {run.id: run for run in study.stored}
    items = wanted if isinstance(wanted, list | tuple) else [wanted]
    ids = [str(item) for item in items]
    for run_id in ids:
        if run_id not in known:
            raise CheckFailed(f'The study "{study.name}" has no run "{run_id}".', suggest(run_id, known))
    return [known[run_id] for run_id in dict.fromkeys(ids)]
