"""What to send, and at which load levels."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from benchtrail.analysis.records.settings import LoadSettings
from benchtrail.collect.apis import kinds
from benchtrail.collect.apis.registry import APIS
from benchtrail.collect.keys import (
    DEFAULT_OUTPUT_TOKENS,
    FROM_FILE,
    Count,
    Length,
    Levels,
    Rate,
    Seconds,
    Share,
    Slos,
    Streams,
    Tokens,
)
from benchtrail.collect.prompts import conversations, schemas
from benchtrail.collect.spec import Spec
from benchtrail.runs import labels as label_rules
from benchtrail.runs.identity import LEVEL_LABELS

if TYPE_CHECKING:
    ApiName = str
else:
    ApiName = Literal[kinds.NAMES]


MAX_LEVELS = 1000
_DEFAULT_PROMPT_TOKENS = 128
_LEAST_REQUESTS = 24
_REQUESTS_PER_STREAM = 3
_SECONDS_OF_ARRIVALS = 10


@dataclass(frozen=True)
class Level:
    """One run's worth of a workload."""

    labels: dict[str, object]
    """Those that the workload adds to a run, other than `workload` itself."""
    settings: LoadSettings
    """What the manifest records. Equal for every repeat."""


class Workload(Spec):
    prompt_tokens: Levels[Length] | None = None
    """Length of each synthetic prompt by the server's count, chat template included: 128 by default,
    a range such as 100..200, or a list with a run for each."""
    output_tokens: Levels[Length] = Field(default=[DEFAULT_OUTPUT_TOKENS])
    """Length of each reply: a number, a range, or a list with a run for each. Without it, a prompt file's
    own max_tokens counts."""
    fixed_length: bool | None = None
    """Make the model go on to the full output length. By default it must for synthetic prompts, and may
    stop by itself for conversations and JSON."""
    depth: Levels[Tokens] | None = None
    """Tokens of context in front of each prompt, cached by the warm-up; one run for each depth."""
    prefix_tokens: Tokens = 0
    """Length of a system prefix in front of each prompt, for measuring prefix caching."""
    prefix_hit_rate: Levels[Share] | None = None
    """The share of requests that have the same prefix, as 0.8 or 80%; one run for each. By default all."""
    prompts: str | None = None
    """A ShareGPT or OpenAI-style JSON Lines file of conversations, or "multilingual" for the built-in set."""
    turns: Streams | None = None
    """The most turns to play of each conversation. By default all."""
    history: Literal["file", "model"] = "file"
    """Whose replies the later turns carry: the file's, where it has them, or the model's own."""
    json_schema: str | dict[str, JsonValue] | None = None
    """Ask for JSON that fits this schema: the schema itself, a file, or "example" for a built-in one."""
    constrained: Levels[bool] | None = None
    """Whether the server is made to follow json_schema. By default one run with, and one without."""

    concurrency: Levels[Streams] | None = None
    """Requests kept in flight, 1 by default; one run for each level. With a rate it is only a cap."""
    rate: Levels[Rate] | None = None
    """Requests a second, sent whether or not the earlier ones have ended; one run for each level."""
    arrivals: Literal["poisson", "constant"] = "poisson"
    """How the requests of a rate are spaced."""
    requests: Count | None = Field(default=None, ge=1)
    """Measured requests in each run. By default 24, or three a stream or ten seconds' worth if more."""
    duration: Seconds | None = None
    """How long to go on sending, as 90s or 10m. With requests too, whichever comes first ends the run."""
    warmup: Count = 2
    """Requests sent first, recorded and left out of the figures."""
    slo: Slos = Field(default=[])
    """Objectives such as "ttft.p99 < 1 s". They give a pass or fail, and goodput."""
    max_error_rate: Share = 0.01
    """The share of failed requests above which the run fails, as 0.01 or 1%."""

    api: ApiName = kinds.DEFAULT
    """Chat completions, plain completions, or Ollama's native chat."""
    stream: bool = True
    """Without streaming there is no TTFT, only the end-to-end time."""
    temperature: float = Field(default=0, ge=0)
    """The sampling temperature."""
    body: dict[str, JsonValue] = Field(default={})
    """Further fields of each request's body. A null takes a field out."""
    seed: int | None = Field(default=None, ge=0, lt=2**53)
    """Repeats the prompts and arrivals of the run that recorded this seed. By default each run draws its own."""
    connect_timeout: Seconds = 10
    """How long a connection may take."""
    first_token_timeout: Seconds = 600
    """How long a request may wait for its first token, the server's queue included."""
    stall_timeout: Seconds = 60
    """How long a reply may go without a token once it has begun."""
    workers: Streams = Field(default=1, le=256)
    """Processes that share the load."""
    transport: Literal["tuned", "httpx"] = "tuned"
    """What carries the requests: the tuned transport, or httpx's own, which is exact only at low load."""

    @field_validator("prompts")
    @classmethod
    def _find_prompts(cls, name: str | None, info: ValidationInfo) -> str | None:
        if name is None:
            return None
        if name not in conversations.BUILT_IN:
            name = str(_beside(name, info))
        conversations.load(name)
        return name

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
        if self.prompts and self.prompt_tokens:
            raise ValueError("prompts come from the file, so leave out prompt_tokens")
        if self.turns and not self.prompts:
            raise ValueError("turns needs a file of prompts")
        if self.prefix_hit_rate and not self.prefix_tokens:
            raise ValueError("prefix_hit_rate needs prefix_tokens")
        if self.depth and self.prefix_tokens:
            raise ValueError("depth is a prefix that always hits, so leave out prefix_tokens")
        if self.constrained and self.json_schema is None:
            raise ValueError("constrained needs json_schema")
        if self.json_schema is not None and (refusal := APIS[self.api].refuses_schema):
            raise ValueError(refusal)
        count = math.prod(len(values) for values in self._sweeps().values())
        if count > MAX_LEVELS:
            raise ValueError(f"these lists make {count} runs, and a workload may have {MAX_LEVELS}")
        return self

    @property
    def default_name(self) -> str:
        """The `workload` label of a run from flags. Unlike workloads never share one."""
        return "-".join(self._name_parts())

    def _name_parts(self) -> Iterator[str]:
        sweeps = self._sweeps()
        if self.prompts in conversations.BUILT_IN:
            yield self.prompts
        elif self.prompts:
            yield f"{Path(self.prompts).stem}-{conversations.load(self.prompts).sha256[:6]}"
        elif sweeps["prompt_tokens"] != [None]:
            yield "in" + "+".join(map(str, sweeps["prompt_tokens"]))
        yield "out" + "+".join(map(str, sweeps["output_tokens"]))
        if self.turns:
            yield f"turns{self.turns}"
        if self.history == "model":
            yield "own-history"
        if self.prefix_tokens:
            yield f"prefix{self.prefix_tokens}"
        if self.json_schema is not None:
            yield f"json-{_digest(self.json_schema)}"
        if self.fixed_length is not None:
            yield "fixed" if self.fixed_length else "free"
        if self.rate and self.arrivals == "constant":
            yield "constant"
        if self.api != kinds.DEFAULT:
            yield self.api
        if not self.stream:
            yield "unstreamed"
        if self.temperature:
            yield f"temp{self.temperature:g}"
        if self.body:
            yield f"body-{_digest(self.body)}"

    def levels(self) -> list[Level]:
        sweeps = self._sweeps()
        shared = self._shared_settings()
        levels = []
        for index, values in enumerate(itertools.product(*sweeps.values())):
            chosen = dict(zip(sweeps, values, strict=True))
            settings = chosen | shared
            if not self.requests and not self.duration:
                settings["requests"] = self._default_requests(chosen["rate"], chosen["concurrency"])
            if self.seed is not None:
                # Each level gets its own prompts, or the second would find the first's in the cache.
                settings["seed"] = self.seed + index
            stated = {key: value for key, value in settings.items() if value not in (None, [], {})}
            levels.append(Level(_labels(chosen, sweeps), LoadSettings(**stated)))
        return levels

    def _shared_settings(self) -> dict[str, Any]:
        """Those that are the same at every level."""
        shared = self.model_dump(exclude={*LEVEL_LABELS, "prompts"})
        if self.prompts:
            shared["prompts"] = Path(self.prompts).name
            shared["prompts_sha256"] = conversations.load(self.prompts).sha256
        else:
            del shared["history"]
        if not self.rate:
            del shared["arrivals"]
        if self.fixed_length is None:
            shared["fixed_length"] = self._is_synthetic
        return shared

    @property
    def _is_synthetic(self) -> bool:
        return not self.prompts and self.json_schema is None

    @property
    def takes_lengths_from_file(self) -> bool:
        if not self.prompts or "output_tokens" in self.model_fields_set:
            return False
        return conversations.load(self.prompts).gives_lengths

    def _sweeps(self) -> dict[str, list[Any]]:
        """The distinct values of each key that can be swept. One that does not apply has the value None."""
        defaults: dict[str, list[Any]] = {}
        if self._is_synthetic:
            defaults["prompt_tokens"] = [_DEFAULT_PROMPT_TOKENS]
        if self.prefix_tokens:
            defaults["prefix_hit_rate"] = [1.0]
        if self.json_schema is not None:
            defaults["constrained"] = [False, True]
        if not self.rate:
            defaults["concurrency"] = [1]
        sweeps = {}
        for key in LEVEL_LABELS:
            values = getattr(self, key) or defaults.get(key, [None])
            sweeps[key] = list(dict.fromkeys(values))
        if self.takes_lengths_from_file:
            sweeps["output_tokens"] = [FROM_FILE]
        return sweeps

    def _default_requests(self, rate: float | None, streams: int | None) -> int:
        # Conversations differ in length, so every level must play the same ones.
        if self.prompts and self.rate:
            rate = max(self.rate)
        if self.prompts and self.concurrency:
            streams = max(self.concurrency)
        if rate:
            return max(_LEAST_REQUESTS, round(_SECONDS_OF_ARRIVALS * rate))
        return max(_LEAST_REQUESTS, _REQUESTS_PER_STREAM * (streams or 0))


def _labels(chosen: dict[str, Any], sweeps: dict[str, list[Any]]) -> dict[str, object]:
    labels: dict[str, object] = {}
    for key, value in chosen.items():
        is_only_length = key in ("prompt_tokens", "output_tokens") and len(sweeps[key]) == 1
        if value is None or is_only_length:
            continue
        labels[LEVEL_LABELS[key]] = label_rules.text(value) if isinstance(value, bool) else value
    return labels


def _beside(name: str, info: ValidationInfo) -> Path:
    """A file is looked for in the study file's folder."""
    folder = Path((info.context or {}).get("folder", "."))
    return (folder / Path(name).expanduser()).absolute()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]
