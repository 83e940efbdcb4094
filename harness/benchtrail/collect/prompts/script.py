"""Every request of a run, as a function of its settings and its seed."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchtrail.analysis.records.settings import LoadSettings
from benchtrail.collect.keys import ends
from benchtrail.collect.prompts import schemas
from benchtrail.collect.prompts.conversations import Conversation, Turn
from benchtrail.collect.prompts.synthetic import Composer, Scale

_SHARED_PREFIX = -(2**31)


@dataclass(frozen=True)
class Prompt:
    """One request of a conversation, with what the server's counts should come to."""

    id: int
    conversation: int
    turn: int
    messages: list[dict[str, Any]]
    output_tokens: int
    asked_tokens: int | None
    """The length that the workload asks for."""
    least_tokens: int
    """A server that counts fewer has cut the prompt."""
    shared_tokens: int
    """How much of it an earlier request has sent, on purpose."""
    answer: str | None
    rest: tuple[Turn, ...]


class Script:
    def __init__(
        self, settings: LoadSettings, seed: int, scale: Scale, conversations: Sequence[Conversation] = ()
    ) -> None:
        self._settings = settings
        self._composer = Composer(seed)
        self._scale = scale
        self._conversations = conversations
        self._prefix_tokens = settings.shared_prefix_tokens
        self._prefix_words = scale.words(self._prefix_tokens) if self._prefix_tokens else 0
        self._prefix = self._composer.text(_SHARED_PREFIX, self._prefix_words) if self._prefix_words else ""
        schema = settings.json_schema
        self._instruction = "" if schema is None else schemas.instruction(schema)
        self.warmups = settings.warmup_requests

    def warmup(self) -> Iterator[Prompt]:
        for number in range(self.warmups):
            prompt = self._opening(number, -1 - number, self._conversation(number).turns[:1], hit=True)
            yield prompt if number else replace(prompt, shared_tokens=0)

    def load(self, mine: Callable[[int], bool] = lambda _: True) -> Iterator[Prompt]:
        """The first request of each conversation. The same count gives the same turns at any load."""
        remaining, identifier = self._settings.requests or sys.maxsize, self.warmups
        share = 1 if self._settings.prefix_hit_rate is None else self._settings.prefix_hit_rate
        for number in itertools.count():
            if remaining <= 0:
                return
            turns = self._conversation(number).turns[: min(self._settings.turns or remaining, remaining)]
            if mine(number):
                # Hits are spread evenly, so that any stretch of the run has the share that was asked for.
                hit = math.floor((number + 1) * share + 1e-9) > math.floor(number * share + 1e-9)
                yield self._opening(identifier, number, turns, hit)
            remaining, identifier = remaining - len(turns), identifier + len(turns)

    def following(self, prompt: Prompt, said: str | None, counted: int | None) -> Prompt | None:
        """The next turn. `said` is None after a failure, which ends the conversation unless the file goes on."""
        answer = (prompt.answer if self._settings.history == "file" else None) or said
        if not prompt.rest or answer is None:
            return None
        turn, known = prompt.rest[0], counted or prompt.least_tokens
        question = turn.question + self._instruction
        added = [{"role": "assistant", "content": answer}, {"role": "user", "content": question}]
        return replace(
            prompt,
            id=prompt.id + 1,
            turn=prompt.turn + 1,
            messages=[*prompt.messages, *added],
            output_tokens=self._draw("output_tokens", prompt.id + 1 - self.warmups),
            # Templates drop earlier thinking, so the answer cannot be counted on.
            least_tokens=known + len(question.split()),
            shared_tokens=known,
            answer=turn.answer,
            rest=prompt.rest[1:],
        )

    def _conversation(self, number: int) -> Conversation:
        if not self._conversations:
            return Conversation((Turn(""),))
        return self._conversations[number % len(self._conversations)]

    def _draw(self, key: str, number: int) -> int:
        low, high = ends(getattr(self._settings, key))
        return low if low == high else self._composer.draws(number, key).randint(low, high)

    def _opening(self, identifier: int, number: int, turns: tuple[Turn, ...], hit: bool) -> Prompt:
        scale, composer, asked = self._scale, self._composer, None
        system = self._conversation(number if number >= 0 else -1 - number).system
        question, mark = turns[0].question, f"[{' '.join(composer.beginning(number))}]"
        if self._settings.prompt_tokens:
            length = self._draw("prompt_tokens", number)
            question = composer.text(
                number, scale.words(length - scale.overhead), asking=not self._instruction
            )
            asked = None if self._instruction else length + self._prefix_tokens
        elif system:
            system = f"{mark} {system}"
        else:
            question = f"{mark} {question}".rstrip()
        if self._prefix:
            prefix = self._prefix if hit else composer.text(number, self._prefix_words)
            system = f"{prefix}\n\n{system}" if system else prefix
        messages = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": question + self._instruction})
        # No tokenizer makes fewer tokens than there are words; of synthetic ones the count is known.
        words = sum(len(message["content"].split()) for message in messages)
        return Prompt(
            identifier,
            number,
            1,
            messages,
            self._draw("output_tokens", number),
            asked,
            round(scale.overhead + scale.tokens(words)) if asked else words,
            scale.tokens(self._prefix_words) if hit else 0,
            turns[0].answer,
            turns[1:],
        )
