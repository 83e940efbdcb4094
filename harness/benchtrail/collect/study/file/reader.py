"""Reads a study, from a file or from flags, and checks all of it before anything starts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from benchtrail.collect.load.workload import LABELS, Workload
from benchtrail.collect.server.command import compose
from benchtrail.collect.study.file.document import Place, YamlDocument
from benchtrail.collect.study.file.profiles import MAX_PROFILES, Draft, Layer, Resolver
from benchtrail.collect.study.file.spec import Profile, Shared, StudyFile, StudyWorkload
from benchtrail.collect.study.file.validation import validate
from benchtrail.errors import Problems, UserError, suggest
from benchtrail.runs.disk import citation

Where = Callable[[Place], str]

_MAX_PROBLEMS = 20


@dataclass(frozen=True)
class NamedProfile:
    """A profile that is to be run."""

    name: str
    """Empty where it is to be named after its engine and model."""
    family: str
    profile: Profile
    workloads: dict[str, Workload]

    def matches(self, pattern: str) -> bool:
        return pattern in (self.name, self.family) or fnmatchcase(self.name, pattern)


@dataclass(frozen=True)
class StudyDefinition:
    entries: list[NamedProfile]
    baseline: str | None = None


def from_flags(profile: dict[str, Any], workload: dict[str, Any], name: str, where: Where) -> StudyDefinition:
    load = validate(Workload, workload, where, Path())
    entry = NamedProfile(name, name, validate(Profile, profile, where, Path()), {load.default_name: load})
    _check_labels(entry, where(("labels",)))
    return StudyDefinition([entry])


def from_file(path: Path, overrides: dict[str, Any], flag: Where) -> StudyDefinition:
    """`overrides` are keys from flags, which beat the file's in every profile; `flag` names one."""
    document = YamlDocument(path)
    data = {} if document.data is None else document.data
    if not isinstance(data, dict):
        raise UserError(
            "this is not a list of keys.", "Write lines such as url: http://….", document.where(())
        )

    def where(place: Place) -> str:
        return flag(place[1:]) if place[:1] == ("--",) else document.where(place)

    study = _Reader(data, Layer(("--",), overrides), where, path.parent).read()
    citation.read(path, document.where(("source",)))
    return study


class _Reader:
    def __init__(self, data: dict[str, Any], overrides: Layer, where: Where, folder: Path) -> None:
        self._data = {key: value for key, value in data.items() if value is not None}
        self._overrides = overrides
        self._where = where
        self._folder = folder
        self._problems: list[UserError] = []

    def read(self) -> StudyDefinition:
        shared = {key: value for key, value in self._data.items() if key in Shared.model_fields}
        own = {
            key: value for key, value in self._data.items() if key not in (*shared, "profiles", "workloads")
        }
        with self._collecting():
            top = validate(StudyFile, own, self._where, self._folder)
        workloads = self._workloads()
        written = self._named("profiles") or ({"": {}} if shared or "workloads" in self._data else {})
        resolver = Resolver(Layer((), shared), written, self._where)
        entries: dict[str, NamedProfile] = {}
        for family in written:
            with self._collecting():
                for draft in resolver.drafts(family):
                    self._add(entries, resolver, Draft(draft.name, family, [*draft.layers, self._overrides]))
        if self._problems:
            raise Problems(self._problems)
        self._check_names(StudyDefinition(list(entries.values()), top.baseline), workloads)
        assigned = [self._assign(entry, workloads) for entry in entries.values()]
        return StudyDefinition(assigned, top.baseline or next(iter(entries), None))

    def _named(self, key: str) -> dict[str, Any]:
        found = self._data.get(key, {})
        if not isinstance(found, dict):
            remedy = f"Write each below its name:\n{key}:\n  name:\n    key: value"
            raise UserError(f'"{key}" should hold names, each with its keys.', remedy, self._where((key,)))
        for name in found:
            if not name.strip() or len(name) > 200:
                raise UserError("a name has 1 to 200 characters.", where=self._where((key, name)))
        return found

    def _workloads(self) -> dict[str, StudyWorkload]:
        workloads = {}
        for name, fields in (self._named("workloads") or {"": {}}).items():
            with self._collecting():
                if not isinstance(fields := fields or {}, dict):
                    remedy = "Give each workload a name, with its keys below it."
                    raise UserError(f'"{name}" is not a workload.', remedy, self._where(("workloads", name)))

                def where(place: Place, name: str = name, own: dict[str, Any] = fields) -> str:
                    inherited = place[:1] == ("slo",) and "slo" not in own
                    return self._where(place if inherited else ("workloads", name, *place))

                slo = {"slo": self._data["slo"]} if "slo" in self._data else {}
                workload = validate(StudyWorkload, slo | fields, where, self._folder)
                workloads[name or workload.default_name] = workload
        return workloads

    def _add(self, entries: dict[str, NamedProfile], resolver: Resolver, draft: Draft) -> None:
        def where(place: Place) -> str:
            return self._where(draft.origin(place))

        if any(layer.fields.get("abstract") is True for layer in draft.layers):
            # Its placeholders may get their values only in the profiles that extend it.
            for key in draft.layers[-2].fields.keys() - Profile.model_fields.keys():
                raise UserError(
                    f'"{key}" is not a key here.', suggest(key, Profile.model_fields), where((key,))
                )
            return
        profile = validate(Profile, resolver.fields(draft), where, self._folder)
        if profile.abstract:
            return
        if draft.name in entries:
            raise UserError(f'two profiles are named "{draft.name}".', "Rename one.", where(()))
        if len(entries) >= MAX_PROFILES:
            raise UserError(
                f"a study may have {MAX_PROFILES} profiles.", "Split it.", self._where(("profiles",))
            )
        try:
            if profile.launches:
                compose(profile)
            elif unused := {"args", "env", "parameters", "template"} & profile.model_fields_set:
                raise UserError(
                    f'"{min(unused)}" is for an engine that benchtrail starts, and this one runs already.',
                    f"Replace the url with a command, or write {min(unused)}: null here.",
                )
        except UserError as error:
            raise UserError(error.what, error.remedy, where(())) from error
        entries[draft.name] = NamedProfile(draft.name, draft.family, profile, {})

    def _assign(self, entry: NamedProfile, workloads: dict[str, StudyWorkload]) -> NamedProfile:
        asked = entry.profile.workloads
        for name in asked or ():
            if name not in workloads:
                where = self._where(("profiles", entry.family, "workloads"))
                raise UserError(f'there is no workload "{name}".', suggest(name, workloads), where)
        for name, workload in workloads.items():
            if (asked is None or name in asked) and any(map(entry.matches, workload.profiles or ["*"])):
                fields = {key: getattr(workload, key) for key in Workload.model_fields}
                entry.workloads[name] = Workload.model_construct(
                    workload.model_fields_set - {"profiles"}, **fields
                )
        if not entry.workloads:
            where = self._where(("profiles", entry.family))
            raise UserError(
                f'no workload applies to "{entry.name}".', "Give it one, or make it abstract.", where
            )
        _check_labels(entry, self._where(("profiles", entry.family, "labels")))
        return entry

    def _check_names(self, study: StudyDefinition, workloads: dict[str, StudyWorkload]) -> None:
        names = [entry.name for entry in study.entries]
        wanted: list[tuple[str | None, Place]] = [(study.baseline, ("baseline",))]
        for entry in study.entries:
            own = "guards" in (self._named("profiles").get(entry.family) or {})
            wanted.append(
                (entry.profile.guards.reference, ("profiles", entry.family, "guards") if own else ("guards",))
            )
        for key, workload in workloads.items():
            unmatched = (p for p in workload.profiles or () if not any(e.matches(p) for e in study.entries))
            wanted += [(pattern, ("workloads", key, "profiles")) for pattern in unmatched]
        for name, place in wanted:
            if name is not None and name not in names:
                raise UserError(f'there is no profile "{name}".', suggest(name, names), self._where(place))

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self._problems += error.errors if isinstance(error, Problems) else [error]
            if len(self._problems) >= _MAX_PROBLEMS:
                raise Problems(self._problems[:_MAX_PROBLEMS]) from error


def _check_labels(entry: NamedProfile, where: str) -> None:
    if taken := entry.profile.labels.keys() & set(LABELS.values()):
        raise UserError(f'workloads use the label "{min(taken)}".', "Choose another name.", where)
