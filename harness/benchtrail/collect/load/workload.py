"""What to send, and at which load levels."""

from __future__ import annotations

import hashlib
import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from benchtrail.analysis.records.settings import LoadSettings
from benchtrail.collect.apis import kinds
from benchtrail.collect.apis.registry import APIS
from benchtrail.collect.keys import Count, Length, Levels, Rate, Seconds, Share, Slos, Streams, Tokens
from benchtrail.collect.prompts import conversations, schemas
from benchtrail.collect.spec import Spec
from benchtrail.runs import labels as label_rules

if TYPE_CHECKING:
    ApiName = str
else:
    ApiName = Literal[kinds.NAMES]


MAX_LEVELS = 1000
LABELS = {
    "prompt_tokens": "prompt_length",
    "output_tokens": "output_length",
    "depth": "depth",
    "prefix_hit_rate": "hit_rate",
    "constrained": "constrained",
    "concurrency": "concurrency",
    "rate": "rate",
}
"""The keys that can be swept, and the label that each gives a run. A label may not have a metric's name."""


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
    output_tokens: Levels[Length] = Field(default=[128])
    """Length of each reply: a number, a range, or a list with a run for each."""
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
        found = name if name in conversations.BUILT_IN else str(_beside(name, info))
        conversations.load(found)
        return found

    @field_validator("json_schema")
    @classmethod
    def _read_schema(cls, schema: str | dict[str, Any] | None, info: ValidationInfo) -> dict[str, Any] | None:
        if isinstance(schema, str):
            schema = schemas.EXAMPLE if schema == "example" else schemas.read(_beside(schema, info))
        return None if schema is None else schemas.check(schema)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        conflicts = {
            "prompts come from the file, so leave out prompt_tokens": self.prompts and self.prompt_tokens,
            "turns needs a file of prompts": self.turns and not self.prompts,
            "prefix_hit_rate needs prefix_tokens": self.prefix_hit_rate and not self.prefix_tokens,
            "depth is a prefix that always hits, so leave out prefix_tokens": self.depth
            and self.prefix_tokens,
            "constrained needs json_schema": self.constrained and self.json_schema is None,
        }
        for message, conflict in conflicts.items():
            if conflict:
                raise ValueError(message)
        if self.json_schema is not None and (refusal := APIS[self.api].refuses_schema):
            raise ValueError(refusal)
        count = 1
        for values in self._sweeps().values():
            count *= len(values)
        if count > MAX_LEVELS:
            raise ValueError(f"these lists make {count} runs, and a workload may have {MAX_LEVELS}")
        return self

    @property
    def default_name(self) -> str:
        """The `workload` label of a run from flags. Unlike workloads never share one."""
        lengths = self._sweeps()
        prompt = f"in{'+'.join(map(str, lengths['prompt_tokens']))}"
        if self.prompts:
            prompt = f"{Path(self.prompts).stem}-{conversations.load(self.prompts).sha256[:6]}"
        elif lengths["prompt_tokens"] == [None]:
            prompt = ""
        parts = [
            self.prompts if self.prompts in conversations.BUILT_IN else prompt,
            f"out{'+'.join(map(str, lengths['output_tokens']))}",
            self.turns and f"turns{self.turns}",
            self.history == "model" and "own-history",
            self.prefix_tokens and f"prefix{self.prefix_tokens}",
            self.json_schema is not None and f"json-{_digest(self.json_schema)}",
            self.fixed_length is not None and ("fixed" if self.fixed_length else "free"),
            self.rate and self.arrivals == "constant" and "constant",
            self.api != kinds.DEFAULT and self.api,
            not self.stream and "unstreamed",
            self.temperature and f"temp{self.temperature:g}",
            self.body and f"body-{_digest(self.body)}",
        ]
        return "-".join(part for part in parts if isinstance(part, str) and part)

    def levels(self) -> list[Level]:
        sweeps = self._sweeps()
        shared = self.model_dump(exclude={*sweeps, "prompts"})
        if self.prompts:
            file = conversations.load(self.prompts)
            shared |= {"prompts": Path(self.prompts).name, "prompts_sha256": file.sha256}
        if self.fixed_length is None:
            shared["fixed_length"] = not self.prompts and self.json_schema is None
        levels = []
        for index, values in enumerate(itertools.product(*sweeps.values())):
            chosen = dict(zip(sweeps, values, strict=True))
            labels: dict[str, object] = {
                LABELS[key]: label_rules.text(value) if isinstance(value, bool) else value
                for key, value in chosen.items()
                if value is not None and (len(sweeps[key]) > 1 or not key.endswith("_tokens"))
            }
            settings = {
                **chosen,
                **shared,
                "requests": self.requests or (None if self.duration else self._enough(chosen)),
                "arrivals": self.arrivals if self.rate else None,
                "history": self.history if self.prompts else None,
                # Each level gets its own prompts, or the second would find the first's in the cache.
                "seed": None if self.seed is None else self.seed + index,
            }
            stated = {key: value for key, value in settings.items() if value not in (None, [], {})}
            levels.append(Level(labels, LoadSettings(**stated)))
        return levels

    def _sweeps(self) -> dict[str, list[Any]]:
        defaults: dict[str, list[Any]] = {
            "prompt_tokens": [] if self.prompts or self.json_schema is not None else [128],
            "prefix_hit_rate": [1.0] if self.prefix_tokens else [],
            "constrained": [] if self.json_schema is None else [False, True],
            "concurrency": [] if self.rate else [1],
        }
        return {key: list(dict.fromkeys(getattr(self, key) or defaults.get(key) or [None])) for key in LABELS}

    def _enough(self, level: dict[str, Any]) -> int:
        rates, streams = [level["rate"] or 0], [level["concurrency"] or 0]
        if self.prompts:
            # Conversations differ in length, so every level must play the same ones.
            rates, streams = self.rate or rates, self.concurrency or streams
        return int(max(24, round(10 * max(rates)) if self.rate else 3 * max(streams)))


def _beside(name: str, info: ValidationInfo) -> Path:
    return (Path((info.context or {}).get("folder", ".")) / Path(name).expanduser()).absolute()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]
