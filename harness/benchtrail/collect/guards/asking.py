"""Puts a guard's prompt to the server, and keeps the exchange."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from benchtrail.collect.guards.judge import Outcome, judge, split_reasoning
from benchtrail.collect.guards.spec import Golden, Guards
from benchtrail.collect.progress import Progress
from benchtrail.collect.target import Target
from benchtrail.collect.wire.client import ask
from benchtrail.runs import redact

# A profile may force the form or the length of its replies, which would keep a guard from being answered.
_SHAPING = {
    *("response_format", "json_schema", "grammar", "structured_outputs", "regex", "ebnf", "stop"),
    *(
        "ignore_eos",
        "min_tokens",
        "max_tokens",
        "max_completion_tokens",
        "temperature",
        "tools",
        "tool_choice",
    ),
}


@dataclass
class GuardExchange:
    """One line of `guards.jsonl`."""

    phase: str
    kind: str
    outcome: Outcome
    prompt: str
    expect: list[str]
    reply: str
    reasoning: str
    finish: str | None
    error: str | None
    status: int | None
    prompt_tokens: int | None
    output_tokens: int | None
    max_tokens: int
    depth: float | None = None
    expected_prompt_tokens: int | None = None

    @cached_property
    def record(self) -> dict[str, Any]:
        """Redacted once, since every run of the launch stores it."""
        stored: dict[str, Any] = redact.tree(asdict(self))
        return stored


class Asker:
    def __init__(self, spec: Guards, target: Target, progress: Progress) -> None:
        own = {key: value for key, value in target.body.items() if key not in _SHAPING}
        self.target = replace(target, body=target.engine.guard_fields | own)
        self.phase = "before"
        self.exchanges: list[GuardExchange] = []
        self.reasoning_room = 0
        """Tokens added to every budget, once the model has shown that it reasons."""
        self._spec = spec
        self._progress = progress

    def ask(self, kind: str, golden: Golden, body: dict[str, Any] | None = None) -> GuardExchange:
        exchange = self._once(kind, golden, body)
        # A sentinel has no room left in the context, and the goldens before it have settled the matter.
        if exchange.outcome == "reasoning_budget" and not self.reasoning_room and kind != "sentinel":
            self.reasoning_room = min(self._spec.reasoning_tokens, (self.target.context or 2**31) // 4)
            exchange.kind = "retried"
            return self._once(kind, golden, body)
        return exchange

    def _once(self, kind: str, golden: Golden, body: dict[str, Any] | None) -> GuardExchange:
        budget = golden.max_tokens + self.reasoning_room
        reply = ask(
            self.target, [{"role": "user", "content": golden.prompt}], budget, body, self._spec.timeout
        )
        reasoning, answer = split_reasoning(reply)
        exchange = GuardExchange(
            self.phase,
            kind,
            judge(golden, reply),
            golden.prompt,
            [*golden.expect, *filter(None, [golden.pattern])],
            answer,
            reasoning,
            reply.finish,
            reply.error,
            reply.status,
            reply.prompt_tokens,
            reply.output_tokens,
            budget,
        )
        self.exchanges.append(exchange)
        self._progress.update(sum(asked.phase == self.phase for asked in self.exchanges), kind)
        return exchange
