"""What the theme's search lacks: the titles of tables and figures, and words other than the typed ones."""

from __future__ import annotations

import json
import re
from pathlib import Path

from markupsafe import Markup

from benchtrail.analysis.metrics import METRICS

_MATCHING = Path(__file__).parents[1] / "assets" / "search" / "matching.js"
_QUERY = _MATCHING.with_name("query.js")

# Material loads the index with every page, unless the site is a folder on disk: then it waits for search to be opened.
_LOADS_AT_ONCE = re.compile(rb'\(location\.protocol!=="file:"\)(?=,[\w$]+\("search"\))')

_BLOCK_WITH_TITLE = re.compile(
    r"<figure\b[^>]*\bdata-search-exclude[^>]*>\s*<figcaption\b[^>]*>(?P<title>.*?)</figcaption>", re.DOTALL
)
_STAND_IN = re.compile(r'<p class="bt-searched">[^<]*</p>')

_SYNONYMS = (
    "chart, plot, graph, figure, diagram, visualisation",
    "histogram, distribution, ecdf, cdf",
    "overheat, overheating, overheated, throttle, thermal, hot, heat, slowdown",
    "temperature, temp, thermal",
    "cooling, airflow, fan, ventilation",
    "power, watt, wattage",
    "energy, joule, consumption",
    "latency, delay, lag, response time, ttft",
    "throughput, speed, tps, tok/s, tokens per second, decode rate",
    "rps, qps, req/s, requests per second, request rate",
    "ttft, time to first token, first token latency",
    "tpot, itl, time per output token, inter token latency, chunk gap",
    "concurrency, parallel, simultaneous, concurrent",
    "percentile, quantile, tail, p90, p95, p99",
    "median, p50",
    "mean, average, avg",
    "stdev, stddev, standard deviation, variance, spread",
    "interval, uncertainty, error bar, whisker",
    "noise, jitter, flaky, disturbed",
    "regression, slower, degradation",
    "error, failure, crash, fault",
    "oom, out of memory",
    "memory, ram, vram",
    "gpu, graphics card, video card, accelerator",
    "cpu, processor",
    "llm, language model",
    "engine, backend, inference server",
    "quantisation, quant, quantised",
    "speculative decoding, speculation, draft model",
    "accuracy, quality, correctness",
    "cost, price, dollar",
    "slo, sla, service level objective",
    "import, ingest",
    "export, download",
    "spreadsheet, excel, xlsx, csv, sheet",
    "publish, deploy, hosting",
    "install, installation, setup",
    "settings, config, configuration, options",
    "reproduce, reproducible, replicate, rerun, repeat",
    "verify, verification, audit",
    "trail, provenance, lineage",
    "compare, comparison, versus, vs, diff",
    "simulator, simulation",
    "keyboard, shortcut, arrow keys",
    "docs, documentation, manual",
)
"""A reader who types one of a line may mean any of the others."""


def with_titles(html: str) -> str:
    """For the index. Tables and figures are kept out of it for their numbers, so each title stands before its block."""

    def with_title(block: re.Match[str]) -> str:
        title = Markup(block["title"]).striptags()
        return str(Markup('<p class="bt-searched">{}</p>').format(title)) + block[0]

    return _BLOCK_WITH_TITLE.sub(with_title, html)


def without_titles(html: str) -> str:
    """For the reader."""
    return _STAND_IN.sub("", html)


def with_index_on_demand(bundle: bytes) -> bytes:
    """Material's main script. The index can weigh more than all the rest of a page, and most visits never search."""
    return _LOADS_AT_ONCE.sub(b"(false)", bundle)


def with_matching(worker: bytes) -> bytes:
    """The script of Material's search worker."""
    matching = _MATCHING.read_text(encoding="utf-8").replace("[/* synonyms */]", json.dumps(_synonyms()))
    addition = f"\n;{matching}".encode()
    # A dirty build keeps the file of the last one.
    if worker.endswith(addition):
        return worker
    return _QUERY.read_bytes() + worker + addition


def _synonyms() -> list[list[str]]:
    groups = [line.split(", ") for line in _SYNONYMS]
    for metric in METRICS.values():
        title = metric.title.lower().replace("-", " ")
        if title != metric.name.replace("_", " "):
            groups.append([metric.name, title])
    return groups
