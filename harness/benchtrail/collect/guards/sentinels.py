"""Prompts near the context limit. A miss counts only if the same key is recalled at short context."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from benchtrail.collect.guards.asking import Asker, GuardExchange, GuardKind
from benchtrail.collect.guards.prompts import BLOCK_SENTENCES, Sentinel
from benchtrail.collect.guards.spec import Golden

_ANSWER_TOKENS = 24
_CONTROL_SENTENCES = 2
_SIZING_SENTINEL = Sentinel("4826", depth=1)


@dataclass(frozen=True)
class _PromptSize:
    """In tokens. The defaults are upper estimates, for a server that does not count."""

    without_filler: float = 100
    per_sentence: float = 11


@dataclass(frozen=True)
class SentinelTrial:
    long: GuardExchange
    control: GuardExchange | None
    """The same key in a short prompt, asked only after a miss."""

    @property
    def recalled(self) -> bool:
        return self.long.outcome == "ok"


class Sentinels:
    def __init__(self, asker: Asker, limit: int) -> None:
        self.trials: list[SentinelTrial] = []
        self._asker = asker
        self._limit = limit

    def ask(self, sentinel: Sentinel) -> None:
        # The margin covers a last, partial block of filler, and a key that splits into more tokens.
        prompt_tokens = 0.96 * self._limit - _ANSWER_TOKENS - self._asker.reasoning_tokens
        long = self._ask_at_length(GuardKind.SENTINEL, sentinel, prompt_tokens, _ANSWER_TOKENS)
        control = None
        if long.outcome not in ("ok", "prompt_truncated"):
            control = self._ask(GuardKind.CONTROL, sentinel, _CONTROL_SENTENCES, _ANSWER_TOKENS)
        self.trials.append(SentinelTrial(long, control))

    def overflow(self, sentinel: Sentinel) -> None:
        """Sends more than fits, to see whether the server refuses it or cuts it."""
        self._ask_at_length(GuardKind.OVERFLOW, sentinel, 1.4 * self._limit, max_tokens=1)

    def _ask_at_length(
        self, kind: GuardKind, sentinel: Sentinel, prompt_tokens: float, max_tokens: int
    ) -> GuardExchange:
        size = self._prompt_size
        sentences = max(_CONTROL_SENTENCES, int((prompt_tokens - size.without_filler) / size.per_sentence))
        exchange = self._ask(kind, sentinel, sentences, max_tokens)
        exchange.expected_prompt_tokens = round(size.without_filler + size.per_sentence * sentences)
        if exchange.prompt_tokens and exchange.prompt_tokens < 0.9 * exchange.expected_prompt_tokens:
            exchange.outcome = "prompt_truncated"
        return exchange

    @cached_property
    def _prompt_size(self) -> _PromptSize:
        """By the server's count, which takes two requests."""
        # They begin differently, since some servers leave a cached prefix out of their count.
        short = self._ask(GuardKind.SIZING, _SIZING_SENTINEL, sentences=0, max_tokens=1).prompt_tokens
        longer = self._ask(GuardKind.SIZING, _SIZING_SENTINEL, BLOCK_SENTENCES, max_tokens=1).prompt_tokens
        if not short or not longer or longer <= short:
            return _PromptSize()
        return _PromptSize(without_filler=short, per_sentence=(longer - short) / BLOCK_SENTENCES)

    def _ask(self, kind: GuardKind, sentinel: Sentinel, sentences: int, max_tokens: int) -> GuardExchange:
        # A request of one token is there for the count of its prompt, so it is expected to say nothing.
        expect = [sentinel.key] if max_tokens > 1 else []
        golden = Golden(prompt=sentinel.prompt(sentences), expect=expect, max_tokens=max_tokens)
        exchange = self._asker.ask(kind, golden)
        exchange.depth = sentinel.depth
        return exchange
