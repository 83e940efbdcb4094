"""What an author should look at in a table that can be read. Each kind is named once, where it first occurs."""

from __future__ import annotations

from collections.abc import Collection

from benchtrail.analysis.readers.tables.tables import Table
from benchtrail.doubts import Doubt
from benchtrail.runs.disk.table_doubts import figures, gaps, separators, unlike_rows


def doubts_about(table: Table, declared_metrics: Collection[str] = ()) -> list[Doubt]:
    return [
        *gaps.short_rows(table),
        *gaps.merged_cells(table),
        *separators.guesses(table),
        *unlike_rows.differences(table, declared_metrics),
        *figures.summary_rows(table),
        *figures.impossible(table),
        *figures.percentages_for_counts(table),
        *figures.uncounted_failures(table, declared_metrics),
    ]
