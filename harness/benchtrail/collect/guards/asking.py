"""Puts a guard's prompt to the server, and keeps the exchange."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import cached_property

from benchtrail.analysis.records.codec import Json
from benchtrail.collect.guards.judge import Outcome, judge, split_reasoning
from benchtrail.collect.guards.spec import Golden, Guards
from benchtrail.collect.progress import Progress
from benchtrail.collect.target import Target
from benchtrail.collect.wire.client import ask
from benchtrail.runs import redact

# A profile may force the form or the length of its replies, which would keep a guard from being answered.
_FORM_FIELDS = {"response_format", "json_schema", "grammar", "structured_outputs", "regex", "ebnf"}
_LENGTH_FIELDS = {"stop", "ignore_eos", "min_tokens", "max_tokens", "max_completion_tokens"}
_DROPPED_FIELDS = _FORM_FIELDS | _LENGTH_FIELDS | {"temperature", "tools", "tool_choice"}


class GuardPhase(StrEnum):
    BEFORE_LOAD = "before"
    AFTER_LOAD = "after"


class GuardKind(StrEnum):
    BUILT_IN_GOLDEN = "golden"
    USER_GOLDEN = "own"
    OPEN_ENDED = "open"
    """A golden whose answer is compared with the reference profile's."""
    JSON = "json"
    SENTINEL = "sentinel"
    CONTROL = "control"
    """The key of a missed sentinel, in a short prompt."""
    SIZING = "sizing"
    """Asked only for the server's count of its prompt."""
    OVERFLOW = "overflow"
    RETRIED = "retried"
    """Its budget went on reasoning, and it was asked again with more."""


@dataclass
class GuardExchange:
    """One line of `guards.jsonl`."""

    phase: GuardPhase
    kind: GuardKind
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
    def record(self) -> Json:
        """Redacted once, since every run of the launch stores it."""
        stored: Json = redact.tree(asdict(self))
        return stored


class Asker:
    def __init__(self, spec: Guards, target: Target, progress: Progress) -> None:
        self.phase = GuardPhase.BEFORE_LOAD
        self.exchanges: list[GuardExchange] = []
        self.reasoning_tokens = 0
        """Added to every budget, once the model has shown that it reasons."""
        kept_fields = {key: value for key, value in target.body.items() if key not in _DROPPED_FIELDS}
        self._target = replace(target, body=target.engine.guard_fields | kept_fields)
        self._spec = spec
        self._progress = progress

    def ask(self, kind: GuardKind, golden: Golden, body: Json | None = None) -> GuardExchange:
        exchange = self._ask_once(kind, golden, body)
        # A sentinel has no room left in the context, and the goldens before it have settled the matter.
        if exchange.outcome != "reasoning_budget" or self.reasoning_tokens or kind is GuardKind.SENTINEL:
            return exchange
        exchange.kind = GuardKind.RETRIED
        self.reasoning_tokens = min(self._spec.reasoning_tokens, (self._target.context or 2**31) // 4)
        return self._ask_once(kind, golden, body)

    def _ask_once(self, kind: GuardKind, golden: Golden, body: Json | None) -> GuardExchange:
        messages = [{"role": "user", "content": golden.prompt}]
        max_tokens = golden.max_tokens + self.reasoning_tokens
        reply = ask(self._target, messages, max_tokens, body, self._spec.timeout)
        reasoning, answer = split_reasoning(reply)
        expected = list(golden.expect)
        if golden.pattern:
            expected.append(golden.pattern)
        exchange = GuardExchange(
            phase=self.phase,
            kind=kind,
            outcome=judge(golden, reply),
            prompt=golden.prompt,
            expect=expected,
            reply=answer,
            reasoning=reasoning,
            finish=reply.finish,
            error=reply.error,
            status=reply.status,
            prompt_tokens=reply.prompt_tokens,
            output_tokens=reply.output_tokens,
            max_tokens=max_tokens,
        )
        self.exchanges.append(exchange)
        asked_in_phase = sum(asked.phase is self.phase for asked in self.exchanges)
        self._progress.update(asked_in_phase, kind)
        return exchange
