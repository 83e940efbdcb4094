"""The pages of all runs and tables: from the cache where they can be, and with help from the other cores.

A worker shares nothing with the build but the cache, which it fills from the last run backwards while the build
goes forwards. So it can make a build faster, and nothing else.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchtrail.analysis.readers.tables.tables import Table
from benchtrail.report.authoring.context import Context
from benchtrail.report.files.cache import Cache
from benchtrail.report.pages import panel, run_page
from benchtrail.report.trail import links, trail_file
from benchtrail.report.trail.explain import StoreEvaluator, explain_all
from benchtrail.report.trail.page_trail import PageTrail
from benchtrail.runs import Store
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.disk.study import Study

_RUNS_FOR_EACH_WORKER = 80
_MOST_WORKERS = 3


@dataclass(frozen=True)
class RunPage:
    html: str
    panel: str
    row_columns: str
    entries: list[str]
    """Its lines of the trail."""


@dataclass(frozen=True)
class RunPages:
    store: Store
    cache: Cache
    own_code: str = ""

    @property
    def runs(self) -> list[StoredRun]:
        return [run for study in self.store.studies() for run in study.stored]

    def page_of(self, run: StoredRun) -> RunPage:
        """A run whose page is in the cache is not parsed."""
        key = self._key(run)
        if cached := self.cache.get(key):
            page = RunPage(**cached)
        else:
            page = self._make(run)
            self.cache.put(key, vars(page))
        run.release()
        return page

    def html_of_table(self, study: Study, table: Table) -> str:
        content = (table.path, study.hashes[table.path], repr(table.columns))
        key = self.cache.key("table", content, study.title, repr(study.source), self.own_code)
        html: str | None = self.cache.get(key)
        if html is None:
            context = Context(self.store, PageTrail(links.source_page(table.path)))
            html = str(run_page.table_html(context, study, table))
            self.cache.put(key, html)
        return html

    @contextmanager
    def workers(self) -> Iterator[None]:
        count = self._worker_count()
        arguments = [str(self.store.folder), str(self.cache.folder), str(count)]
        command = [sys.executable, "-P", "-m", __name__, *arguments]
        workers = [
            subprocess.Popen([*command, str(index)], stderr=subprocess.DEVNULL) for index in range(count)
        ]
        try:
            yield
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()

    def _worker_count(self) -> int:
        # A worker does not load the project's own code, which could change a page.
        if not self.cache.folder or self.own_code:
            return 0
        to_make = sum(not self.cache.has(self._key(run)) for run in self.runs)
        spare_cores = (os.cpu_count() or 1) - 1
        return min(to_make // _RUNS_FOR_EACH_WORKER, spare_cores, _MOST_WORKERS)

    def _key(self, run: StoredRun) -> str:
        title = self.store.study_of(run.path).title
        declared = repr(run.study_declarations)
        state = (run.status, run.superseded, run.labels, run.said_labels)
        return self.cache.key("run", run.hashes, state, title, declared, self.own_code)

    def _make(self, run: StoredRun) -> RunPage:
        trail = PageTrail(links.source_page(run.path))
        context = Context(self.store, trail)
        html = str(run_page.run_html(context, self.store.study_of(run.path), run))
        html += panel.pointer(trail)
        steps = explain_all(trail.values, StoreEvaluator(self.store))
        panel_data = panel.document(context, steps)
        entries = list(trail_file.entries(trail, html, self.store))
        return RunPage(html, panel_data, panel.row_columns(run), entries)


def work(data: str, cache: str, count: str, index: str) -> None:
    pages = RunPages(Store(data), Cache(Path(cache)))
    backwards = pages.runs[::-1]
    for run in backwards[int(index) :: int(count)]:
        pages.page_of(run)


if __name__ == "__main__":
    work(*sys.argv[1:])
