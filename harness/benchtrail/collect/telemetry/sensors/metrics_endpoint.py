"""What a server says of itself over HTTP: its Prometheus metrics and, if it is the mock, its simulated GPU."""

from __future__ import annotations

import math
import ssl
import statistics
from collections.abc import Mapping
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

from benchtrail.collect.engines import registry
from benchtrail.collect.telemetry.sensors.sensor import Absent, Row

_SHARES = ("kv_cache_usage", "draft_accept_gauge")


def _names_by_column() -> dict[str, list[str]]:
    """Of every engine, since each has a prefix of its own."""
    by_column: dict[str, list[str]] = {}
    for engine in registry.KNOWN:
        for column, names in engine.metric_names.items():
            by_column.setdefault(column, []).extend(names)
    return by_column


_NAMES = _names_by_column()
_WANTED = tuple(name for names in _NAMES.values() for name in names)


def parse_metrics(text: str, model: str = "") -> Row:
    """Replicas of one model are added up, or averaged where they give a share."""
    # vLLM exports thousands of histogram lines, and parsing them would hold up the GPU's samples.
    wanted = "".join(f"{line}\n" for line in text.split("\n") if line.startswith(_WANTED))
    samples = [sample for family in text_string_to_metric_families(wanted) for sample in family.samples]
    if any(sample.labels.get("model_name") == model for sample in samples):
        samples = [sample for sample in samples if sample.labels.get("model_name", model) == model]
    found: dict[str, list[float]] = {}
    for sample in samples:
        if math.isfinite(sample.value):
            found.setdefault(sample.name, []).append(sample.value)
    row: Row = {}
    for column, names in _NAMES.items():
        if values := next((found[name] for name in names if name in found), None):
            row[column] = round(100 * statistics.fmean(values), 2) if column in _SHARES else sum(values)
    return row


def _connect(url: str, headers: Mapping[str, str], ca: str | None, use_proxy: bool) -> httpx.Client:
    # Loading the system's certificates takes longer than everything else here, and plain HTTP needs none.
    verify = (ssl.create_default_context(cafile=ca) if ca else True) if url.startswith("https") else False
    return httpx.Client(base_url=url, headers=dict(headers), verify=verify, trust_env=use_proxy, timeout=3)


class Metrics:
    def __init__(
        self, url: str, model: str, headers: Mapping[str, str], ca: str | None, use_proxy: bool
    ) -> None:
        self.facts: list[dict[str, Any]] = []
        self._client, self._model = _connect(url, headers, ca, use_proxy), model
        if not self.read():
            self.close()
            raise Absent("the engine exports none at /metrics")

    def read(self) -> list[Row]:
        try:
            row = parse_metrics(self._client.get("/metrics").raise_for_status().text, self._model)
        except (httpx.HTTPError, ValueError):
            return []
        return [row] if row else []

    def close(self) -> None:
        self._client.close()


class SimulatedGpus:
    def __init__(self, url: str, headers: Mapping[str, str], ca: str | None) -> None:
        self._client = _connect(url, headers, ca, use_proxy=False)
        self.facts: list[dict[str, Any]] = self._get("/gpu")
        if not self.facts:
            self.close()
            raise Absent("the server is simulated, and was started without --gpu")

    def read(self) -> list[Row]:
        return self._get("/gpu/sample")

    def close(self) -> None:
        self._client.close()

    def _get(self, path: str) -> list[Row]:
        try:
            return list(self._client.get(path).raise_for_status().json())
        except (httpx.HTTPError, ValueError):
            return []
