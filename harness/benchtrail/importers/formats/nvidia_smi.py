"""`nvidia-smi --query-gpu=… --format=csv`, with or without units and header."""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise

from benchtrail.analysis.metrics import units
from benchtrail.analysis.readers.tables import cells, headings, sheets
from benchtrail.analysis.readers.tables.sheets import Sheet
from benchtrail.analysis.readers.telemetry.telemetry_file import THERMAL_REASONS
from benchtrail.errors import UserError, suggest
from benchtrail.importers.source_file import SourceFile
from benchtrail.runs import findings
from benchtrail.runs.findings import FindingKind

TOOL = "nvidia-smi"

# Each column of telemetry.csv, with its unit and its fields, the preferred one first.
_COLUMNS = {
    "gpu_temp": ("°C", "temperature.gpu"),
    "gpu_power": ("W", "power.draw", "power.draw.average", "power.draw.instant"),
    "gpu_util": ("%", "utilization.gpu"),
    "gpu_memory": ("MiB", "memory.used"),
    "gpu_clock": ("MHz", "clocks.current.sm", "clocks.sm", "clocks.current.graphics", "clocks.gr"),
    "gpu_memory_clock": ("MHz", "clocks.current.memory", "clocks.mem"),
    "gpu_fan": ("%", "fan.speed"),
    "sw_thermal_counter": ("µs", "clocks_event_reasons_counters.sw_thermal_slowdown"),
    "hw_thermal_counter": ("µs", "clocks_event_reasons_counters.hw_thermal_slowdown"),
    "power_cap_counter": ("µs", "clocks_event_reasons_counters.sw_power_cap"),
    "power_brake_counter": ("µs", "clocks_event_reasons_counters.hw_power_brake_slowdown"),
}
_MASK = "clocks_event_reasons.active"
_FLAGS = {
    "clocks_event_reasons.sw_power_cap": 0x4,
    "clocks_event_reasons.hw_slowdown": 0x8,
    "clocks_event_reasons.sw_thermal_slowdown": 0x20,
    "clocks_event_reasons.hw_thermal_slowdown": 0x40,
    "clocks_event_reasons.hw_power_brake_slowdown": 0x80,
}
_READ = (*(name for _, *names in _COLUMNS.values() for name in names), _MASK, *_FLAGS)
_IDENTITIES = ("index", "uuid", "pci.bus_id", "serial")
_PERSONAL = re.compile(r"serial|uuid|guid|hostname|host_id")
_UNREAD = re.compile(
    r"timestamp|name|index|uuid|serial|count|pstate|hostname|\w+_(?:version|mode|cap|active|attached)"
    r"|(?:utilization|memory|temperature|power|clocks\w*|pcie?|ecc|encoder|enforced|module|mig|\w+_\w+)\.[\w.]+"
)
_TIMESTAMP = re.compile(r"\d{4}[/-]\d\d[/-]\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d{1,6})?")


@dataclass
class Log:
    source: SourceFile
    times: list[datetime]
    """Local time with no zone, one for each row; empty without the timestamp field."""
    rows: list[dict[str, float]]
    """Under the names of telemetry.csv."""
    names: dict[int, str]
    findings: dict[FindingKind, str] = field(default_factory=dict)


def unit_of(column: str) -> str:
    return _COLUMNS[column][0]


def read(source: SourceFile, fields: Sequence[str]) -> Log | None:
    """`fields` name the columns of a log that has no header."""
    sheet = sheets.with_header(source.text, str(source.path), _is_header) or _headerless(source, fields)
    if not sheet:
        return None
    if not sheet.rows:
        raise UserError("this log has a header and no samples.", "Log again, with --loop.", sheet.path)
    columns = {_field(heading): index for index, heading in enumerate(sheet.header)}
    source.personal = {
        row[index]
        for name, index in columns.items()
        if _PERSONAL.search(name)
        for _, row in sheet.rows
        if len(row[index]) > 2 and not _is_missing(row[index])
    }
    sheet = replace(
        sheet, rows=[(line, ["" if _is_missing(text) else text for text in row]) for line, row in sheet.rows]
    )
    times = _times(sheet, columns["timestamp"]) if "timestamp" in columns else []
    log = Log(source, times, [{} for _ in sheet.rows], {})
    _add_readings(log, sheet, columns)
    _add_reasons(log, sheet, columns)
    if not any(log.rows):
        raise UserError(
            "this log holds no reading that benchtrail uses.",
            "Query temperature.gpu, power.draw, utilization.gpu or memory.used.",
            sheet.path,
        )
    for row, (_, texts), gpu in zip(log.rows, sheet.rows, _gpus(log, sheet, columns), strict=True):
        row["gpu"] = gpu
        log.names.setdefault(gpu, texts[columns["name"]] if "name" in columns else "")
    return log


def _field(heading: str) -> str:
    name = headings.split_unit(heading)[0].lower().replace("clocks_throttle_reasons", "clocks_event_reasons")
    return {"gpu_name": "name", "gpu_uuid": "uuid", "gpu_bus_id": "pci.bus_id", "gpu_serial": "serial"}.get(
        name, name
    )


def _is_header(row: list[str]) -> bool:
    return any(_field(heading) in _READ for heading in row)


def _is_missing(text: str) -> bool:
    return text[:1] == "[" or text == "ERR!" or cells.is_missing(text)


def _headerless(source: SourceFile, fields: Sequence[str]) -> Sheet | None:
    path = str(source.path)
    top = {separator: sheets.top_rows(source.text, separator)[:1] for separator in sheets.SEPARATORS}
    separator = max(top, key=lambda separator: sum(len(row) for _, row in top[separator]))
    for line, row in top[separator]:
        stamped = any(map(_TIMESTAMP.fullmatch, row))
        if not fields and (stamped or any(re.fullmatch(r"[\d.]+ (?:W|MiB|MHz|%)", text) for text in row)):
            raise UserError(
                f"this looks like an nvidia-smi log with no header, and {len(row)} columns.",
                "Name them as they were queried, as in --fields timestamp,utilization.gpu,power.draw.",
                path,
            )
        if not fields or not any(map(cells.starts_numeric, row)):
            return None
        for name in map(_field, fields):
            if name not in ("", "-", *_READ) and not _UNREAD.fullmatch(name):
                raise UserError(f'"{name}" is not a field of nvidia-smi.', suggest(name, _READ), "--fields")
        if len(fields) not in (len(row), sheets.filled(row)):
            raise UserError(
                f"this row has {len(row)} columns and --fields names {len(fields)}.",
                'Name each, in order; "-" skips one.',
                f"{path}:{line}",
            )
        return sheets.below(source.text, path, separator, (0, list(fields)))
    return None


def _times(sheet: Sheet, index: int) -> list[datetime]:
    times = []
    for line, row in sheet.rows:
        try:
            if not _TIMESTAMP.fullmatch(row[index]):
                raise ValueError
            times.append(datetime.fromisoformat(row[index].replace("/", "-")))
        except ValueError as error:
            raise UserError(
                f'"{row[index][:60]}" is not a timestamp.',
                "It must read as nvidia-smi writes it, year first: 2026/06/26 11:59:58.761.",
                sheet.at(line),
            ) from error
    return times


def _add_readings(log: Log, sheet: Sheet, columns: dict[str, int]) -> None:
    chosen = {}
    for column, (_, *names) in _COLUMNS.items():
        present = (columns[name] for name in names if name in columns)
        if (index := next((i for i in present if any(row[i] for _, row in sheet.rows)), None)) is not None:
            chosen[column] = index
    numbers = cells.Numbers(sheet, chosen.values())
    for column, index in chosen.items():
        target = unit_of(column)
        unit = headings.unit_named(headings.split_unit(sheet.header[index])[1] or target)
        if not units.convertible(unit, target):
            what = f'"{sheet.header[index]}" should be in {target}.'
            raise UserError(what, "Import the log as nvidia-smi wrote it.", sheet.at(sheet.header_line))
        figures = numbers.figures(index, unit, target)
        for sample, (_, row) in zip(log.rows, sheet.rows, strict=True):
            if row[index]:
                sample[column] = figures[row[index]].number
    # A log that was killed in its last cell has lost that cell's unit.
    last, before = (sheet.rows[-1][1][-1], sheet.rows[-2][1][-1]) if len(sheet.rows) > 1 else ("", "")
    unit_lost = cells.looks_numeric(last) and before.endswith((" W", " MiB", " MHz"))
    if unit_lost and not log.source.text.endswith(("\n", "\r")):
        raise sheets.cut_off(sheet.at(sheet.rows[-1][0]))


def _add_reasons(log: Log, sheet: Sheet, columns: dict[str, int]) -> None:
    flags = {columns[name]: bit for name, bit in _FLAGS.items() if name in columns}
    # Without a thermal reason among the flags, no flag would read as no heat.
    if not any(bit & THERMAL_REASONS for bit in flags.values()):
        flags = {}
    if _MASK not in columns and not flags:
        return
    for sample, (line, row) in zip(log.rows, sheet.rows, strict=True):
        mask = row[columns[_MASK]].lower() if _MASK in columns else ""
        states = {index: row[index].lower() for index in flags if row[index]}
        wrong = [state for state in states.values() if state not in ("active", "not active")]
        if wrong or not re.fullmatch(r"(?:0x[0-9a-f]{1,16})?", mask):
            what = f'"{(wrong or [mask])[0][:60]}" is not a clock-event reason.'
            raise UserError(what, "It must read 0x…, Active or Not Active.", sheet.at(line))
        if mask:
            sample["clock_reasons"] = int(mask, 16)
        elif any(flags[index] & THERMAL_REASONS for index in states):
            sample["clock_reasons"] = sum(flags[index] for index in states if states[index] == "active")


def _gpus(log: Log, sheet: Sheet, columns: dict[str, int]) -> list[int]:
    """The GPU of each row."""
    for name in _IDENTITIES:
        if name in columns and all(texts := [row[columns[name]] for _, row in sheet.rows]):
            if name == "index" and all(re.fullmatch(r"\d{1,4}", text) for text in texts):
                return list(map(int, texts))
            order = {text: number for number, text in enumerate(dict.fromkeys(texts))}
            return [order[text] for text in texts]
    names = (
        {row[columns["name"]] for _, row in sheet.rows if row[columns["name"]]} if "name" in columns else ()
    )
    if (count := _rows_per_poll(log.times) or len(names)) <= 1:
        return [0] * len(sheet.rows)
    log.findings[findings.GPUS_INFERRED] = (
        f"The log has no index field. Its rows are taken as {count} GPUs in turn."
    )
    return [number % count for number in range(len(sheet.rows))]


def _rows_per_poll(times: list[datetime]) -> int | None:
    """Each poll writes a row for every GPU in a burst, so the pauses between bursts count the GPUs."""
    gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(times[:2000])]
    for count in range(2, 17):
        between = gaps[count - 1 :: count]
        within = [gap for position, gap in enumerate(gaps, 1) if position % count]
        if between and min(between) > max(3 * statistics.median(within), max(within)):
            return count
    return None
