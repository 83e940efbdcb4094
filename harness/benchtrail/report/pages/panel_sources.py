"""What the panel knows of the runs and tables behind one page."""

from __future__ import annotations

from collections.abc import Iterable

from benchtrail.analysis.readers import recorded
from benchtrail.analysis.records import codec, paths
from benchtrail.analysis.records.codec import Json
from benchtrail.report.authoring import origins
from benchtrail.report.trail import links
from benchtrail.runs import Store
from benchtrail.runs.disk.stored import StoredRun


class PanelSources:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows: dict[str, dict[int, list[str]]] = {}
        self.by_path: dict[str, Json] = {}

    def add(self, path: str) -> None:
        if path in self.by_path:
            return
        run = self._store.stored(path)
        hashes = {
            file.removeprefix(f"{path}/"): digest for file, digest in self._store.hashes([path]).items()
        }
        own = _of_run(run) if run else self._of_table(path)
        self.by_path[path] = {"page": links.source_page(path), "files": hashes, **own}

    def add_lines(self, path: str, lines: Iterable[int]) -> None:
        """The cells of these lines of a table."""
        for line in lines:
            self.by_path[path]["rows"][line] = self._rows[path][line]

    def add_window(self, path: str) -> None:
        """The time of a run that its telemetry's figures cover."""
        run = self._store.stored(path)
        if run and run.telemetry:
            self.by_path[path]["window"] = run.telemetry.window

    def _of_table(self, path: str) -> Json:
        table = self._store.table(path)
        citation = self._store.study_of(path).source
        self._rows[path] = dict(table.rows)
        return {
            "title": paths.source(path).name,
            "citation": vars(citation) if citation else None,
            "columns": [_heading(column.name, column.unit) for column in table.columns],
            "rows": {},
        }


def _of_run(run: StoredRun) -> Json:
    return {
        "title": run.title,
        "row_columns": links.row_columns(run.path),
        "remark": _remark(run),
        "superseded": run.superseded,
        "findings": [codec.encode(finding) for finding in run.manifest.findings],
        "sizes": {name: (run.folder / name).stat().st_size for name in run.manifest.files},
    }


def _remark(run: StoredRun) -> str:
    """What the panel says below the rows of an import's values, or of samples."""
    if run.has(recorded.VALUES):
        return f"This run was {origins.of_run(run)}."
    units = [f"{name} in {own.unit}" for name, own in run.manifest.metrics.items() if own.unit]
    return f"The file has {', '.join(units)}." if units else ""


def _heading(name: str, unit: str | None) -> str:
    return name if unit in (None, "", "text") else f"{name} [{unit}]"
