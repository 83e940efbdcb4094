"""Prompts near the context limit. A miss counts only if the same key is recalled at short context."""

from __future__ import annotations

from dataclasses import dataclass

from benchtrail.collect.guards.asking import Asker, GuardExchange
from benchtrail.collect.guards.prompts import BLOCK, Sentinel
from benchtrail.collect.guards.spec import Golden

ANSWER_TOKENS = 24
_SHORT = 2
"""Sentences of filler in a control."""
_TOKENS_A_SENTENCE = 11
"""An upper estimate, for a server that does not count."""


@dataclass(frozen=True)
class Trial:
    long: GuardExchange
    control: GuardExchange | None
    """The same key in a short prompt, asked only after a miss."""

    @property
    def recalled(self) -> bool:
        return self.long.outcome == "ok"

    @property
    def breaks(self) -> bool:
        return self.control is not None and self.control.outcome == "ok"


class Sentinels:
    def __init__(self, asker: Asker, limit: int) -> None:
        self.trials: list[Trial] = []
        self._asker = asker
        self._limit = limit
        self._scale: tuple[float, float] | None = None

    def ask(self, sentinel: Sentinel) -> None:
        # The margin covers a last, partial block of filler, and a key that splits into more tokens.
        room = 0.96 * self._limit - ANSWER_TOKENS - self._asker.reasoning_room
        long = self._ask_at("sentinel", sentinel, room)
        missed = long.outcome not in ("ok", "prompt_truncated")
        self.trials.append(Trial(long, self._ask("control", sentinel, _SHORT) if missed else None))

    def overflow(self, sentinel: Sentinel) -> GuardExchange:
        """Sends more than fits, to see whether the server refuses it or cuts it."""
        return self._ask_at("overflow", sentinel, 1.4 * self._limit, budget=1)

    def _ask_at(
        self, kind: str, sentinel: Sentinel, tokens: float, budget: int = ANSWER_TOKENS
    ) -> GuardExchange:
        fixed, each = self._scale = self._scale or self._measure()
        sentences = max(_SHORT, int((tokens - fixed) / each))
        exchange = self._ask(kind, sentinel, sentences, budget)
        expected = exchange.expected_prompt_tokens = round(fixed + each * sentences)
        if exchange.prompt_tokens and exchange.prompt_tokens < 0.9 * expected:
            exchange.outcome = "prompt_truncated"
        return exchange

    def _measure(self) -> tuple[float, float]:
        """The tokens of a prompt without filler, and of each sentence of filler, by the server's count."""
        # They begin differently, since some servers leave a cached prefix out of their count.
        short, longer = (self._ask("sizing", Sentinel("4826", 1), n, 1).prompt_tokens for n in (0, BLOCK))
        if not short or not longer or longer <= short:
            return 100, _TOKENS_A_SENTENCE
        return short, (longer - short) / BLOCK

    def _ask(
        self, kind: str, sentinel: Sentinel, sentences: int, budget: int = ANSWER_TOKENS
    ) -> GuardExchange:
        # A request of one token is there for the count of its prompt, so it is expected to say nothing.
        expect = [sentinel.key] if budget > 1 else []
        exchange = self._asker.ask(
            kind, Golden(prompt=sentinel.prompt(sentences), expect=expect, max_tokens=budget)
        )
        exchange.depth = sentinel.depth
        return exchange
