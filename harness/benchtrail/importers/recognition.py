"""Recognises a file by its content, and reads it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from benchtrail.analysis.readers.tables.declarations import Declarations
from benchtrail.errors import UserError
from benchtrail.importers.formats import (
    aiperf,
    guidellm,
    hyperfine,
    llama_bench,
    nvidia_smi,
    sglang,
    table,
    vllm,
)
from benchtrail.importers.result import Result
from benchtrail.importers.source_file import Document, SourceFile

Content = list[Result] | nvidia_smi.GpuLog | table.ImportedTable


class JsonFormat(Protocol):
    @property
    def TEXT_KEYS(self) -> tuple[str, ...]:
        """Where it keeps prompts and replies."""

    def recognises(self, document: Document) -> bool: ...

    def read(self, source: SourceFile, documents: list[Document]) -> list[Result]: ...


# SGLang's files also have the keys by which vLLM's are known, so it comes first.
_JSON_FORMATS: tuple[JsonFormat, ...] = (sglang, vllm, guidellm, aiperf, llama_bench, hyperfine)


def read(
    source: SourceFile, fields: Sequence[str], labels: Mapping[str, str], declarations: Declarations
) -> Content:
    content = _read_json(source) if source.documents else _read_text(source, fields, labels, declarations)
    if content is None:
        raise UserError(
            "this is in no format that benchtrail reads.",
            "It reads results of vLLM, SGLang, guidellm, aiperf, llama-bench and hyperfine, nvidia-smi CSV logs, "
            'and CSV tables with units in their headings, as in "ttft [ms]".',
            str(source.path),
        )
    if not content:
        raise UserError("this file holds no results.", "Check that the tool finished.", str(source.path))
    return content


def _read_text(
    source: SourceFile, fields: Sequence[str], labels: Mapping[str, str], declarations: Declarations
) -> Content | None:
    for read_results in (llama_bench.read_markdown, llama_bench.read_csv):
        results = read_results(source)
        if results is not None:
            return results
    return nvidia_smi.read(source, fields) or table.read(source, labels, declarations)


def _read_json(source: SourceFile) -> list[Result] | None:
    documents = source.documents
    first = documents[0]
    if len(documents) == 1 and isinstance(first.value, list):
        # Results that were gathered into one list, as `jq -s` does.
        documents = first.entries("entry")
    for candidate in _JSON_FORMATS:
        if documents and candidate.recognises(documents[0]):
            source.text_keys = candidate.TEXT_KEYS
            return candidate.read(source, documents)
    return None
