"""llama-bench's JSON, JSON Lines, CSV and Markdown: a run for each test."""

from __future__ import annotations

import re
from typing import Annotated, Any

from pydantic import BaseModel, Field

from benchtrail.analysis.readers.tables import cells, sheets
from benchtrail.analysis.records import codec
from benchtrail.analysis.records.system import EngineFacts, Weights
from benchtrail.errors import UserError
from benchtrail.importers.result import Amount, Count, Result, fingerprint, scalars, short_name
from benchtrail.importers.source_file import Document, SourceFile
from benchtrail.runs import findings

TOOL = "llama-bench"
TEXT_KEYS = ()

_NOT_SETTINGS = (
    *("build_number", "model_size", "model_n_params", "model_type", "avg_ns", "stddev_ns", "samples_ts"),
    *("size", "params", "test", "t/s", "model"),
)
_SHORT_HEADINGS = {
    "backend": "backends", "ngl": "n_gpu_layers", "threads": "n_threads", "fa": "flash_attn",
    "mmap": "use_mmap", "sm": "split_mode", "nkvo": "no_kv_offload", "ts": "tensor_split", "dev": "devices",
}  # fmt: skip
_TEST = re.compile(r"(?:pp ?(\d{1,9}))?\+?(?:tg ?(\d{1,9}))?(?: @ d(\d{1,9}))?")
_RATE = re.compile(r"(\d{1,12}(?:\.\d{1,12})?) *(?:±|\+/?-) *(\d{1,12}(?:\.\d{1,12})?)")


class _Test(BaseModel):
    n_prompt: Count
    n_gen: Count
    n_depth: Count = 0
    avg_ts: Amount
    stddev_ts: Amount = 0
    samples_ns: list[Annotated[float, Field(ge=1, le=1e19)]] = []
    model_filename: str = ""
    model_type: str = ""
    build_commit: str = ""
    test_time: str = ""


def recognises(document: Document) -> bool:
    return any(test.has("n_prompt", "n_gen") for test in _tests(document)[:1])


def read(source: SourceFile, documents: list[Document]) -> list[Result]:
    return [_result(source, test) for document in documents for test in _tests(document)]


def read_csv(source: SourceFile) -> list[Result] | None:
    wanted = {"n_prompt", "n_gen", "avg_ts"}
    sheet = sheets.with_header(source.text, str(source.path), lambda row: wanted <= set(map(str.lower, row)))
    if not sheet:
        return None
    names = [heading.lower() for heading in sheet.header]
    numeric = [index for index, name in enumerate(names) if name in (*wanted, "n_depth", "stddev_ts")]
    numbers = cells.Numbers(sheet, numeric)
    figures = {index: numbers.figures(index, "", "") for index in numeric}
    results = []
    for line, row in sheet.rows:
        fields: dict[str, Any] = {name: text for name, text in zip(names, row, strict=True) if name and text}
        fields |= {names[i]: known[row[i]].number for i, known in figures.items() if row[i] in known}
        results.append(_result(source, Document(fields, sheet.at(line))))
    return results


def read_markdown(source: SourceFile) -> list[Result] | None:
    """Several tables may follow one another, with log lines between them and a build below each."""
    if "t/s" not in source.text:
        return None
    header: list[str] = []
    tests: list[Document] = []
    without_build = 0
    lines = source.text.splitlines()
    for number, line in enumerate(lines, 1):
        line, where = line.strip(), f"{source.path}:{number}"
        row = [cell.strip() for cell in line.strip("|").split("|")]
        if build := re.match(r"build: (\w+) \(\d+\)", line):
            for test in tests[without_build:]:
                test.value["build_commit"] = build[1]
            without_build = len(tests)
        elif line.startswith("|") and {"test", "t/s"} <= set(map(str.lower, row)):
            header = [_SHORT_HEADINGS.get(cell.lower(), cell.lower()) for cell in row]
        elif header and line.startswith("|") and line.strip("|-: "):
            if not line.endswith("|") or (len(row) < len(header) and number == len(lines)):
                raise sheets.cut_off(where)
            tests.append(Document(_markdown_fields(header, row, where), where))
    return [_result(source, test) for test in tests] if header else None


def _markdown_fields(header: list[str], row: list[str], where: str) -> dict[str, Any]:
    fields = dict(zip(header, row, strict=False))
    test, rate = _TEST.fullmatch(fields.get("test", "")), _RATE.fullmatch(fields.get("t/s", ""))
    if len(row) != len(header) or not test or not rate:
        raise UserError(
            "this is not a row of llama-bench's table.",
            'It needs a test and a rate, as in "tg128 | 9.1 ± 0.2".',
            where,
        )
    counts = dict(zip(("n_prompt", "n_gen", "n_depth"), map(int, test.groups("0")), strict=True))
    return {
        **fields,
        **counts,
        "avg_ts": rate[1],
        "stddev_ts": rate[2],
        "model_type": fields.get("model", ""),
    }


def _tests(document: Document) -> list[Document]:
    if not isinstance(document.value, list):
        return [document]
    return [Document(test, f"{document.where}: test {n}") for n, test in enumerate(document.value, 1)]


def _result(source: SourceFile, document: Document) -> Result:
    test = document.read(_Test)
    if not (tokens := test.n_prompt + test.n_gen):
        raise document.error("this test has neither prompt nor output tokens.")
    result = Result(TOOL, [source], [fingerprint(document.value)], measured=test.test_time[:40])
    parts = [f"{name}{count}" for name, count in (("pp", test.n_prompt), ("tg", test.n_gen)) if count]
    result.label(
        profile=short_name(test.model_filename) or test.model_type or TOOL,
        workload="+".join(parts),
        model=test.model_type,
        build=test.build_commit,
        depth=test.n_depth,
    )
    fields = scalars(document.value)
    result.settings = {
        key: _setting(value)
        for key, value in fields.items()
        if key not in _NOT_SETTINGS and key not in _Test.model_fields
    }
    weights = {"file": "model_filename", "bytes": "model_size", "parameters": "model_n_params"}
    result.engine = codec.decode(EngineFacts, scalars({"name": "llamacpp", "version": test.build_commit}))
    stated = {name: _setting(fields[key]) for name, key in weights.items() if key in fields}
    result.weights = codec.decode(Weights, stated)
    metric = "combined_rate" if len(parts) == 2 else "prefill_rate" if test.n_prompt else "decode_rate"
    if test.samples_ns:
        result.put(metric, *(tokens * 1e9 / time for time in test.samples_ns), unit="tok/s")
        result.claimed = {f"{metric}.mean": test.avg_ts}
    else:
        result.put_statistics(metric, {"mean": test.avg_ts, "stdev": test.stddev_ts}, None, "tok/s")
    if not result.values:
        result.status, result.findings[findings.ERRORS] = (
            "failed",
            "llama-bench gives this test a rate of zero.",
        )
    return result


def _setting(value: object) -> object:
    """The same setting is false in JSON and "0" in CSV."""
    if isinstance(value, bool) or (isinstance(value, str) and re.fullmatch(r"-?\d{1,18}", value)):
        return int(value)
    return value
