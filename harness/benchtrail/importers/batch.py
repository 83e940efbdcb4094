"""One `benchtrail import`: every file is read and checked before anything is written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

from benchtrail.errors import UserError
from benchtrail.importers import gpu_logs, naming, recognition
from benchtrail.importers.formats import aiperf
from benchtrail.importers.formats.nvidia_smi import Log
from benchtrail.importers.formats.table import REPLACED, ImportedTable
from benchtrail.importers.result import Result, one_line
from benchtrail.importers.source_file import SourceFile
from benchtrail.runs import labels as label_rules
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.disk.study import Study

MAX_RUNS = 5000


@dataclass(frozen=True)
class Options:
    labels: Mapping[str, str]
    fields: Sequence[str] = ()
    zone: tzinfo | None = None
    repeats: bool = False
    replace: bool = False
    with_text: bool = True


@dataclass
class Batch:
    results: list[Result] = field(default_factory=list)
    tables: list[ImportedTable] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)


def parse_labels(pairs: Sequence[str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        name, value = name.strip().lower(), one_line(value)
        if not value or labels.setdefault(name, value) != value:
            what = f'"{name}" is given twice.' if value else f'"{pair}" has no value.'
            raise UserError(what, "Write each label once, as in --label gpu=H100.", "--label")
        if name not in ("profile", "workload", *label_rules.TRAILING):
            label_rules.check_own(name, "--label")
    return labels


def prepare(paths: Sequence[Path], folder: Path, options: Options) -> Batch:
    """What these files would add to the study in `folder`."""
    study, batch = Study(folder).check(), Batch()
    say = batch.messages.append
    results: list[Result] = []
    logs: list[Log] = []
    sources = {source.sha256: source for source in map(SourceFile.open, reversed(paths))}
    for source in reversed(sources.values()):
        found = recognition.read(source, options.fields, options.labels)
        if isinstance(found, ImportedTable):
            _add_table(batch, found, folder / "tables", options.replace)
        elif isinstance(found, Log):
            logs.append(found)
        elif len(results := results + found) > MAX_RUNS:
            raise UserError(f"this makes over {MAX_RUNS:,} runs.", "Import them in parts.", str(source.path))
    results = aiperf.join(list({tuple(result.fingerprints): result for result in results}.values()), say)
    results += gpu_logs.attach(logs, results, options.zone, say)
    for result in results:
        result.labels |= options.labels

    fresh, completed = _against_earlier(results, study.stored, options, say)
    if fresh:
        naming.Names(study.stored, say).assign(fresh, repeats=options.repeats, replace=options.replace)
    batch.results = [*fresh, *completed]
    return batch


def _against_earlier(
    results: list[Result], runs: list[StoredRun], options: Options, say: Callable[[str], None]
) -> tuple[list[Result], list[Result]]:
    """The results that are new, and those that add records or a log to an earlier import."""
    holders: dict[str, list[StoredRun]] = {}
    for run in runs:
        for mark in naming.imported(run).fingerprints if not (options.replace and run.superseded) else ():
            holders.setdefault(mark, []).append(run)
    fresh, completed, known = [], [], dict[Path, list[StoredRun]]()
    for result in results:
        marks = {*result.fingerprints, *(log.sha256 for log in result.logs)}
        earlier = [run for mark in result.fingerprints for run in holders.get(mark, ())]
        if same := [run for run in earlier if marks <= set(naming.imported(run).fingerprints)]:
            known.setdefault(result.sources[0].path, []).append(same[-1])
        elif current := [run for run in earlier if not run.superseded]:
            result.labels, result.attempt = dict(current[-1].labels), current[-1].manifest.attempt
            say(f"{result.sources[0].path} was imported with less before; this supersedes {current[-1].id}.")
            completed.append(result)
        else:
            fresh.append(result)
    for path, found in known.items():
        folders = " ".join(run.path for run in found)
        if not options.with_text and any(naming.imported(run).holds_text for run in found):
            what = "this was imported before with its prompts and replies, and runs are never changed."
            raise UserError(what, f"Remove {folders} and import it again.", str(path))
        which = f"as {folders}" if len(found) == 1 else f"as {len(found)} runs"
        relabelled = any(run.labels.get(name) != x for run in found for name, x in options.labels.items())
        hint = " Runs are never changed: to give it other labels, remove it first." if relabelled else ""
        say(f"{path} is already imported, {which}.{hint}")
    return fresh, completed


def _add_table(batch: Batch, table: ImportedTable, folder: Path, replace: bool) -> None:
    present = {path.name: path for path in sorted(folder.glob("[!.~]*")) if path.is_file()}
    for name, path in present.items():
        if path.stat().st_size == len(table.data) and path.read_bytes() == table.data:
            batch.messages.append(f"{table.source.path} is already imported, as {folder / name}.")
            return
    stem = Path(table.name).stem.casefold()
    rivals = [
        name
        for name in present
        if Path(name).stem.casefold() == stem and not (replace and name == table.name)
    ]
    if rivals or any(other.name.casefold() == table.name.casefold() for other in batch.tables):
        raise UserError(
            f'the study has another table named "{Path(table.name).stem}".',
            "Rename the file, or pass --replace to write over that table.",
            str(table.source.path),
        )
    if table.name in present:
        batch.messages.append(f"The earlier {table.name} is kept in {folder.with_name(REPLACED)}/.")
    batch.tables.append(table)
