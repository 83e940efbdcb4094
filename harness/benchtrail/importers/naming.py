"""Keeps results apart. Equal labels would make the newer run supersede the older, which only the user may ask."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from benchtrail.analysis.records import codec
from benchtrail.analysis.records.manifest import Import
from benchtrail.analysis.records.settings import RunSettings
from benchtrail.importers.result import Result, one_line
from benchtrail.runs import identity
from benchtrail.runs import labels as label_rules
from benchtrail.runs.disk.stored import StoredRun

_Key = frozenset[tuple[str, str]]


def imported(run: StoredRun) -> Import:
    """What the manifest says of an import; empty for any other run."""
    return run.manifest.imported or Import()


class Names:
    """The label sets that a study's current runs have taken."""

    def __init__(self, runs: Iterable[StoredRun], say: Callable[[str], None]) -> None:
        self._say = say
        self._taken: dict[_Key, list[StoredRun]] = {}
        for run in runs:
            if not run.superseded:
                self._taken.setdefault(_key(run.labels), []).append(run)

    def assign(self, results: list[Result], *, repeats: bool, replace: bool) -> None:
        """Adds labels until no two results, and no result and earlier run, share theirs by accident."""
        if replace:
            self._replace(results)
        for result in results if repeats else ():
            result.labels.setdefault("repeat", "1")
        added: dict[str, None] = {}
        for group, earlier in self._clashes(results):
            added |= dict.fromkeys(_by_settings(group, earlier))
        pooled = {
            id(r) for group, earlier in self._clashes(results) for r in _as_repeats(group, earlier, repeats)
        }
        results = [result for result in results if id(result) not in pooled]
        for group, earlier in self._clashes(results):
            added |= dict.fromkeys(_by_file(group, earlier))
        in_use = {*self._taken, *(_key(result.labels) for result in results)}
        for group, earlier in self._clashes(results):
            numbers = itertools.count(len(earlier[:1]) + 1)
            for result in group:
                base = dict(result.labels)
                while (key := _key(result.labels)) in in_use:
                    result.labels = {**base, "trial": str(next(numbers))}
                in_use.add(key)
            added["trial"] = None
        if added:
            self._say(
                f"Runs that would have had equal labels are told apart by {' and '.join(added)}. "
                "Name them with --label, pool them with --repeats, or supersede the older with --replace."
            )

    def _clashes(self, results: list[Result]) -> list[tuple[list[Result], list[StoredRun]]]:
        groups: dict[_Key, list[Result]] = {}
        for result in results:
            groups.setdefault(_key(result.labels), []).append(result)
        pairs = ((group, self._taken.get(key, [])) for key, group in groups.items())
        return [(group, earlier) for group, earlier in pairs if len(group) > 1 or earlier]

    def _replace(self, results: list[Result]) -> None:
        """Frees the labels of the runs to supersede: those with these labels, and any that a setting added."""
        added = {name for runs in self._taken.values() for name in runs[0].labels}
        freed = set()
        for result in results:
            settings = {name: label_rules.text(x) for name, x in result.settings.items() if name in added}
            own, widest = _key(result.labels), _key(settings | result.labels)
            matches = [key for key in self._taken if own <= key <= widest] if settings else [own]
            if (key := max(matches, key=len, default=own)) in self._taken:
                result.labels |= dict(key)
                freed.add(key)
        ids = [run.id for key in freed for run in self._taken.pop(key)]
        self._say(f"Superseded: {', '.join(sorted(ids))}." if ids else "No earlier run has these labels.")


def _key(labels: Mapping[str, str]) -> _Key:
    return frozenset(item for item in labels.items() if item[0] not in ("study", "repeat"))


def _by_settings(group: list[Result], earlier: list[StoredRun]) -> list[str]:
    every = [
        *(result.settings for result in group),
        *(codec.encode(run.manifest.settings) for run in earlier),
    ]
    names = [
        name
        for name in every[0]
        if re.fullmatch(r"[a-z]\w{0,63}", name) and name not in (*group[0].labels, "id", "study", "table")
        if all(name in settings for settings in every) and len({str(each[name]) for each in every}) > 1
    ]
    for result in group:
        result.label(**{name: result.settings[name] for name in names})
    return names


def _as_repeats(group: list[Result], earlier: list[StoredRun], asked: bool) -> list[Result]:
    """Those that pool: on --repeats, or where --label repeat= gives each a number of its own."""
    if not all(_pools_with(group[0], run) for run in earlier):
        return []
    used = {run.labels.get("repeat", "1") for run in earlier}
    if asked:
        free = (text for text in map(str, itertools.count(1)) if text not in used)
        for result in group:
            result.labels["repeat"] = next(free)
    elif len(group) > 1 or group[0].labels.get("repeat") in (None, *used):
        return []
    for result in group:
        result.attempt = earlier[0].manifest.attempt if earlier else ""
    return group


def _pools_with(result: Result, run: StoredRun) -> bool:
    would_be = identity.unstored(
        labels=run.manifest.labels,
        origin="imported",
        settings=codec.decode(RunSettings, result.settings),
        engine=result.engine,
        weights=result.weights,
    )
    return identity.first_mismatch(would_be, run.manifest, identity.POOLING) is None


def _by_file(group: list[Result], earlier: list[StoredRun]) -> list[str]:
    """By what differs in the files' names: `base/c8.json` and `tuned/c8.json` become base and tuned."""
    paths = [result.sources[0].path for result in group]
    older = [_words(source.name) for run in earlier for source in imported(run).sources[:1]]
    names = [_words(path.name) for path in paths]
    if len(set(names)) < len(set(paths)):
        names = [_words(one_line(str(path))) for path in paths]
    if "file" in group[0].labels or (len({*names, *older}) == 1 and (older or not earlier)):
        return []
    common = set.intersection(*map(set, [*names, *older])) if len({*names, *older}) > 1 else set()
    for result, words in zip(group, names, strict=True):
        own: Sequence[str] = [word for word in words if word not in common] or words
        result.label(file="-".join(own))
    return ["file"]


def _words(path: str) -> tuple[str, ...]:
    return tuple(filter(None, re.split(r"[/\\_ -]+|\.(?=[a-zA-Z]+$)", path)))
