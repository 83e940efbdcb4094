"""Every request of a run, as a function of its settings and its seed."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from benchtrail.analysis.records.settings import LoadSettings
from benchtrail.collect.apis.api import Message
from benchtrail.collect.keys import DEFAULT_OUTPUT_TOKENS, FROM_FILE, length_bounds
from benchtrail.collect.prompts import schemas
from benchtrail.collect.prompts.entries import Conversation, Turn
from benchtrail.collect.prompts.synthetic import UNIQUE_WORDS, Composer
from benchtrail.collect.target import TokenScale

_SHARED_PREFIX_NUMBER = -(2**31)
"""Conversations count up from 0, and the warm-up's down from -1, so no prompt begins as the prefix does."""


@dataclass(frozen=True)
class Prompt:
    """One request of a conversation, with what the server's counts should come to."""

    id: int
    conversation: int
    turn: int
    messages: list[Message]
    output_tokens: int
    asked_tokens: int | None
    """The length that the workload asks for."""
    least_tokens: int
    """A server that counts fewer has cut the prompt."""
    shared_tokens: int
    """How much of it an earlier request has sent, on purpose."""
    answer: str | None
    """The file's reply to it."""
    later_turns: tuple[Turn, ...]


class PromptSequence:
    def __init__(
        self, settings: LoadSettings, seed: int, scale: TokenScale, conversations: Sequence[Conversation] = ()
    ) -> None:
        self.warmups = settings.warmup_requests
        self._settings = settings
        self._composer = Composer(seed)
        self._scale = scale
        self._conversations = conversations
        self._prefix_words = 0
        self._prefix = ""
        if settings.shared_prefix_tokens:
            self._prefix_words = self._words_for(settings.shared_prefix_tokens)
            self._prefix = self._composer.text(_SHARED_PREFIX_NUMBER, self._prefix_words)
        self._instruction = ""
        if settings.json_schema is not None:
            self._instruction = schemas.instruction(settings.json_schema)

    def warmup(self) -> Iterator[Prompt]:
        for index in range(self.warmups):
            conversation = self._conversation(index, most_turns=1)
            prompt = self._first_turn(index, -1 - index, conversation, shares_prefix=True)
            if index == 0:
                prompt = replace(prompt, shared_tokens=0)
            yield prompt

    def load(self, is_owned: Callable[[int], bool]) -> Iterator[Prompt]:
        """The first request of each conversation. The same count gives the same turns at any load."""
        remaining = self._settings.requests or sys.maxsize
        request_id = self.warmups
        for number in itertools.count():
            if remaining <= 0:
                return
            conversation = self._conversation(number, min(self._settings.turns or remaining, remaining))
            if is_owned(number):
                yield self._first_turn(request_id, number, conversation, self._shares_prefix(number))
            remaining -= len(conversation.turns)
            request_id += len(conversation.turns)

    def next_turn(
        self, prompt: Prompt, model_answer: str | None, counted_tokens: int | None
    ) -> Prompt | None:
        """`model_answer` is None after a failure, which ends the conversation unless the file goes on."""
        answer = model_answer
        if self._settings.history == "file" and prompt.answer:
            answer = prompt.answer
        if not prompt.later_turns or answer is None:
            return None
        turn = prompt.later_turns[0]
        tokens_so_far = counted_tokens or prompt.least_tokens
        question = turn.question + self._instruction
        added = [{"role": "assistant", "content": answer}, {"role": "user", "content": question}]
        output_tokens = prompt.output_tokens
        if self._settings.output_tokens != FROM_FILE:
            output_tokens = self._draw_length("output_tokens", prompt.id + 1 - self.warmups)
        return replace(
            prompt,
            id=prompt.id + 1,
            turn=prompt.turn + 1,
            messages=[*prompt.messages, *added],
            output_tokens=output_tokens,
            # Templates drop earlier thinking, so the answer cannot be counted on.
            least_tokens=tokens_so_far + len(question.split()),
            shared_tokens=tokens_so_far,
            answer=turn.answer,
            later_turns=prompt.later_turns[1:],
        )

    def _conversation(self, index: int, most_turns: int) -> Conversation:
        if not self._conversations:
            return Conversation((Turn(""),))
        whole = self._conversations[index % len(self._conversations)]
        return Conversation(whole.turns[:most_turns], whole.system, whole.max_tokens)

    def _shares_prefix(self, number: int) -> bool:
        """Hits are spread evenly, so that any stretch of the run has the share that was asked for."""
        share = self._settings.prefix_hit_rate
        if share is None:
            return True
        hits_before = math.floor(number * share + 1e-9)
        hits_after = math.floor((number + 1) * share + 1e-9)
        return hits_after > hits_before

    def _first_turn(
        self, request_id: int, number: int, conversation: Conversation, shares_prefix: bool
    ) -> Prompt:
        system = conversation.system
        question = conversation.turns[0].question
        unique_mark = f"[{' '.join(self._composer.beginning(number))}]"
        asked_tokens = None
        if self._settings.prompt_tokens:
            length = self._draw_length("prompt_tokens", number)
            question_words = self._words_for(length - self._scale.overhead)
            question = self._composer.text(number, question_words, asking=not self._instruction)
            if not self._instruction:
                asked_tokens = length + self._settings.shared_prefix_tokens
        elif system:
            system = f"{unique_mark} {system}"
        else:
            question = f"{unique_mark} {question}".rstrip()

        messages = []
        if system := self._with_prefix(system, number, shares_prefix):
            messages.append({"role": "system", "content": system})
        messages.append({"role": "user", "content": question + self._instruction})
        return Prompt(
            id=request_id,
            conversation=number,
            turn=1,
            messages=messages,
            output_tokens=self._output_length(conversation, number),
            asked_tokens=asked_tokens,
            least_tokens=self._least_tokens(messages, is_synthetic=bool(asked_tokens)),
            shared_tokens=self._tokens_for(self._prefix_words) if shares_prefix else 0,
            answer=conversation.turns[0].answer,
            later_turns=conversation.turns[1:],
        )

    def _with_prefix(self, system: str | None, number: int, shares_prefix: bool) -> str | None:
        if not self._prefix:
            return system
        prefix = self._prefix if shares_prefix else self._composer.text(number, self._prefix_words)
        return f"{prefix}\n\n{system}" if system else prefix

    def _least_tokens(self, messages: list[Message], is_synthetic: bool) -> int:
        """No tokenizer makes fewer tokens than there are words; of synthetic ones the count is known."""
        words = sum(len(message["content"].split()) for message in messages)
        if is_synthetic:
            return round(self._scale.overhead + self._tokens_for(words))
        return words

    def _output_length(self, conversation: Conversation, number: int) -> int:
        if self._settings.output_tokens == FROM_FILE:
            return conversation.max_tokens or DEFAULT_OUTPUT_TOKENS
        return self._draw_length("output_tokens", number)

    def _draw_length(self, key: str, number: int) -> int:
        low, high = length_bounds(getattr(self._settings, key))
        if low == high:
            return low
        return self._composer.random_for(number, key).randint(low, high)

    def _words_for(self, tokens: float) -> int:
        return max(UNIQUE_WORDS, round(tokens / self._scale.per_word))

    def _tokens_for(self, words: int) -> int:
        return round(words * self._scale.per_word)
