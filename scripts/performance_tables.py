"""Writes the benchmarks' tables. Every row names its machine, as a run of some parts leaves the others' rows."""

from __future__ import annotations

import csv
from collections.abc import Callable
from pathlib import Path

from benchtrail.collect.telemetry.host import describe_host

TABLES = Path(__file__).resolve().parents[1] / "data/performance/tables"

Row = dict[str, object]


def save(name: str, rows: list[Row], keep: Callable[[dict[str, str]], bool] = lambda _: False) -> None:
    """Replaces the table with `rows`, followed by those of its old rows that `keep` accepts, and prints it."""
    path, host = TABLES / f"{name}.csv", describe_host()
    machine = f"{host.cpu}, {host.cores} cores"
    rows = [{**row, "machine [text]": machine} for row in rows]
    if path.exists():
        rows += [
            {**row} for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines()) if keep(row)
        ]
    TABLES.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    print(f"{path.name}\n{path.read_text(encoding='utf-8')}", flush=True)
