"""Learns how the server counts tokens, from two or three short requests."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import replace

from benchtrail.collect.prompts.synthetic import UNIQUE_WORDS, Composer, Scale
from benchtrail.collect.wire.client import exchange
from benchtrail.collect.wire.in_flight import InFlightRequests, Limits
from benchtrail.collect.wire.request_builder import RequestBuilder

_SHORT, _LONG, _LONGER = 16, 48, 256
_TRIES = 3


def find_scale(builder: RequestBuilder, limits: Limits, system: bool, stopped: Callable[[], bool]) -> Scale:
    """`system` says whether prompts have a system message, which replaces a template's own."""
    key = repr((builder.target, builder.api, builder.body, system))
    if key not in builder.target.learned:
        with InFlightRequests(builder.target, limits) as in_flight:
            scale = _probe(in_flight, replace(builder, schema=None), system, stopped)
        if scale is None:
            return Scale()
        builder.target.learned[key] = scale
    known: Scale = builder.target.learned[key]
    return known


def _probe(
    in_flight: InFlightRequests, builder: RequestBuilder, system: bool, stopped: Callable[[], bool]
) -> Scale | None:
    """None where the server failed, which the run itself is about to show."""
    composer = Composer(secrets.randbits(32))

    def count(words: int) -> int | None:
        messages = [{"role": "system", "content": composer.text(-words, UNIQUE_WORDS)}] if system else []
        question = composer.text(words, words - UNIQUE_WORDS * system, asking=True)
        for _ in range(_TRIES):
            call = builder.call([*messages, {"role": "user", "content": question}], 1)
            reply = exchange(in_flight, call, stopped)
            if reply.prompt_tokens or not reply.error:
                return reply.prompt_tokens or 0
            if call.unanswered or call.cancelled:
                break
        return None

    if not (short := count(_SHORT)):
        return None if short is None else Scale()
    if (long := count(_LONG)) is None:
        return None
    if long <= short:
        return Scale()
    per_word = (long - short) / (_LONG - _SHORT)
    if per_word > 1 and (longer := count(_LONGER)):
        finer = (longer - short) / (_LONGER - _SHORT)
        # A much lower figure means that the longest probe was cut.
        per_word = finer if finer > 0.85 * per_word else per_word
    # A word is never less than a token, so a lower figure also comes from a cut.
    per_word = max(per_word, 1)
    return Scale(max(short - per_word * _SHORT, 0), per_word, counted=True)
