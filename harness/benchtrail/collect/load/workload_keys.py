"""The keys of a workload, and which of them go together."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from benchtrail.analysis.metrics import slo
from benchtrail.collect.apis import kinds
from benchtrail.collect.apis.registry import APIS
from benchtrail.collect.keys import (
    DEFAULT_OUTPUT_TOKENS,
    MAX_COUNT,
    NOT_BOOLEAN,
    BatchSize,
    Count,
    ImageSize,
    Length,
    Levels,
    Rate,
    Seconds,
    Share,
    Slos,
    SomeTokens,
    Streams,
    Tokens,
)
from benchtrail.collect.prompts import conversations, schemas, traces
from benchtrail.collect.spec import Spec

if TYPE_CHECKING:
    ApiName = str
else:
    ApiName = Literal[kinds.NAMES]

_OF_TOOLS_AND_IMAGES = ("tools", "tool_calls", "images", "image_size")
_OF_A_PROMPT = ("depth", "prefix_tokens", "json_schema", *_OF_TOOLS_AND_IMAGES)
_NEEDS = {
    "prefix_hit_rate": "prefix_tokens",
    "constrained": "json_schema",
    "tool_result_tokens": "tool_calls",
    "speed": "trace",
    "trace_time_unit": "trace",
}
_LIMITS_OF_EMBEDDINGS = ("e2e", "error_rate", "request_rate", "embedding_rate")


class WorkloadKeys(Spec):
    prompt_tokens: Levels[Length] | None = None
    """Length of each synthetic prompt by the server's count, chat template included: 128 by default,
    a range such as 100..200, or a list with a run for each."""
    output_tokens: Levels[Length] = Field(default=[DEFAULT_OUTPUT_TOKENS])
    """Length of each reply: a number, a range, or a list with a run for each. Without it, a prompt file's
    own max_tokens counts."""
    fixed_length: bool | None = None
    """Make the model write the full output length, by sending ignore_eos to llama.cpp, vLLM or SGLang. By
    default this is on for synthetic prompts, and off for conversations and JSON."""
    depth: Levels[Tokens] | None = None
    """Tokens of context in front of each prompt, cached by the warm-up; one run for each depth."""
    prefix_tokens: Tokens = 0
    """Length of a system prefix in front of each prompt, for measuring prefix caching."""
    prefix_hit_rate: Levels[Share] | None = None
    """The share of requests that have the same prefix, as 0.8 or 80%; one run for each. By default all."""
    prompts: str | None = None
    """A ShareGPT or OpenAI-style file of conversations, or "multilingual" for a built-in, model-written
    set."""
    turns: Streams | None = None
    """The most turns to play of each conversation. By default all."""
    history: Literal["file", "model"] = "file"
    """Which earlier replies a later turn includes: those in the file, where it has them, or the model's
    own."""
    json_schema: str | dict[str, JsonValue] | None = None
    """Ask for JSON that fits this schema: the schema itself, a file, or "example" for a built-in one. The
    schema is added to each prompt, and valid_json counts the replies that fit."""
    constrained: Levels[bool] | None = None
    """Whether the server is made to follow json_schema. By default one run with, and one without."""
    tools: Annotated[int, Field(ge=1, le=512), NOT_BOOLEAN] | None = None
    """How many synthetic tools each request offers. By default 4 with tool_calls, and otherwise none."""
    tool_calls: Annotated[int, Field(ge=1, le=1000), NOT_BOOLEAN] | None = None
    """Play a synthetic agent that makes this many tool calls. Each result is sent in a further request."""
    tool_result_tokens: SomeTokens | None = None
    """Length of each synthetic tool result, 256 by default."""
    images: Annotated[int, Field(ge=1, le=64), NOT_BOOLEAN] | None = None
    """How many synthetic images each prompt has. By default 1 with image_size, and otherwise none."""
    image_size: Levels[ImageSize] | None = None
    """Width and height of the synthetic images in pixels, 512x512 by default; one run for each size."""
    batch_size: Levels[BatchSize] | None = None
    """With api: embeddings, the texts in each request, 1 by default; one run for each size."""

    trace: str | None = None
    """A JSON Lines or CSV file with the time and the lengths of each request, which are replayed."""
    trace_time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """The unit of the trace's times, where neither its layout nor a heading such as time_ms gives it."""
    speed: Levels[Rate] | None = None
    """How many times faster than it was recorded the trace is replayed, 1 by default; one run for each."""
    search: Literal["concurrency", "rate"] | None = None
    """Search for the highest concurrency or rate that meets the SLOs. If you also give that key, the search
    begins at its first value and goes no higher than its second."""
    concurrency: Levels[Streams] | None = None
    """Requests kept in flight, 1 by default; one run for each level. With a rate it is only a cap."""
    rate: Levels[Rate] | None = None
    """Requests a second, sent whether or not the earlier ones have ended; one run for each level."""
    arrivals: Literal["poisson", "constant"] = "poisson"
    """With a rate, whether requests arrive at random times or evenly."""
    requests: Annotated[int, Field(ge=1, le=MAX_COUNT), NOT_BOOLEAN] | None = None
    """Measured requests in each run. By default the largest of 24, three for each stream, and ten seconds of
    the rate."""
    duration: Seconds | None = None
    """How long to go on sending, as 90s or 10m. Requests in flight may then finish. If requests is given too,
    whichever comes first ends the run."""
    warmup: Count = 2
    """Requests sent first, recorded and left out of the figures."""
    slo: Slos = Field(default=[])
    """Objectives such as "ttft.p99 < 1 s". They give a pass or fail, and goodput."""
    max_error_rate: Share = 0.01
    """The share of failed requests above which the run fails, as 0.01 or 1%."""

    api: ApiName = kinds.DEFAULT
    """Chat completions, plain completions, Ollama's native chat, or embeddings."""
    stream: bool = True
    """Whether replies are streamed. Without streaming there is no TTFT, only the end-to-end time."""
    temperature: float = Field(default=0, ge=0)
    """The sampling temperature."""
    body: dict[str, JsonValue] = Field(default={})
    """Further fields of each request's body. It cannot set max_tokens, stream or the prompt. A null removes a
    field; with max_tokens: null, max_completion_tokens is sent instead."""
    seed: int | None = Field(default=None, ge=0, lt=2**53)
    """Repeats the prompts and arrivals of the run that recorded this seed. By default each run draws its own."""
    connect_timeout: Seconds = 10
    """How long it may take to connect."""
    first_token_timeout: Seconds = 600
    """How long a request may wait for its first token, the server's queue included."""
    stall_timeout: Seconds = 60
    """How long a reply may go without a token once it has begun. Keep-alive comments do not count."""
    workers: Streams = Field(default=1, le=256)
    """How many processes share the sending of the load."""
    transport: Literal["tuned", "httpx"] = "tuned"
    """The HTTP client: benchtrail's tuned one, or httpx's own, which is exact only at low load. Proxies and
    Windows always use httpx."""

    @field_validator("prompts")
    @classmethod
    def _find_prompts(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name is None:
            return None
        if name not in conversations.BUILT_IN:
            name = str(_beside(name, info))
        conversations.load(name)
        return name

    @field_validator("trace")
    @classmethod
    def _find_trace(cls, name: str | None, info: ValidationInfo) -> str | None:
        return None if name is None else str(_beside(name, info))

    @field_validator("json_schema")
    @classmethod
    def _read_schema(cls, schema: str | dict[str, Any] | None, info: ValidationInfo) -> dict[str, Any] | None:
        if schema is None:
            return None
        if schema == "example":
            schema = schemas.EXAMPLE
        if isinstance(schema, str):
            schema = schemas.read(_beside(schema, info))
        return schemas.check(schema)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        for conflict in self._conflicts():
            raise ValueError(conflict)
        if self.trace:
            traces.load(self.trace, self.trace_time_unit)
        return self

    def _conflicts(self) -> Iterator[str]:
        for dependent, needed in _NEEDS.items():
            if self._given(dependent) and not self._given(needed):
                yield f"{dependent} needs {needed}"
        if self.prompts and (key := self._given("prompt_tokens", "tool_calls", "tools")):
            yield f"prompts come from the file, so leave out {key}"
        if self.turns and not self.prompts:
            yield "turns needs a file of prompts"
        if self.depth and self.prefix_tokens:
            yield "depth is a prefix that always hits, so leave out prefix_tokens"
        if self.trace and (key := self._given("prompts", "prompt_tokens", "rate", "search", *_OF_A_PROMPT)):
            yield f"a trace says what is sent and when, so leave out {key}"
        yield from self._conflicts_with_api()
        if self.search:
            yield from self._conflicts_with_search(self.search)

    def _conflicts_with_api(self) -> Iterator[str]:
        api = APIS[self.api]
        if self.json_schema is not None and api.refuses_schema:
            yield api.refuses_schema
        if not api.takes_tools_and_images and (key := self._given(*_OF_TOOLS_AND_IMAGES)):
            yield f"{key} needs api: chat"
        if (
            not api.takes_tools_and_images
            and self.prompts
            and not conversations.load(self.prompts).is_plain_text
        ):
            yield "the file of prompts has tools or images, which need api: chat"
        if api.generates and self.batch_size:
            yield "batch_size needs api: embeddings"
        if not api.generates and (key := self._given("trace", "turns", *_OF_A_PROMPT)):
            yield f"embeddings take no {key}"
        for objective in slo.parse_all(self.slo):
            if not api.generates and objective.metric not in _LIMITS_OF_EMBEDDINGS:
                yield f"embeddings have no {objective.metric}, so put the SLO on e2e"
            if api.generates and objective.metric == "embedding_rate":
                yield "an SLO on embedding_rate needs api: embeddings"

    def _conflicts_with_search(self, searched: str) -> Iterator[str]:
        if not self.slo:
            yield 'search needs slo (--slo), such as "ttft.p95 < 500 ms"'
        bounds = getattr(self, searched) or []
        if len(bounds) > 2 or bounds != sorted(set(bounds)):
            yield f"in a search, {searched} is where to begin, or that and a higher level at which to end"
        if searched == "concurrency" and self.rate:
            yield "with a rate, concurrency is only a cap. Search the rate, or leave it out"
        for objective in slo.parse_all(self.slo):
            if objective.metric in slo.THROUGHPUTS:
                yield f"a search needs SLOs that a light load meets, which one on {objective.metric} is not"
            if not self.stream and objective.metric in ("ttft", "ttfa", "tpot", "decode_rate", "chunk_gap"):
                yield f"without streaming there is no {objective.metric} to search by, so put the SLO on e2e"

    def _given(self, *keys: str) -> str | None:
        """The first of these that is set."""
        return next((key for key in keys if getattr(self, key) not in (None, 0, [])), None)


def _beside(name: str, info: ValidationInfo) -> Path:
    """A file is looked for in the study file's folder."""
    folder = Path((info.context or {}).get("folder", "."))
    return (folder / Path(name).expanduser()).absolute()
