"""The ways in which the mock can misbehave, each as some real server has."""

from __future__ import annotations

from collections.abc import Iterable

from benchtrail.errors import UserError, suggest

FAULTS: dict[str, tuple[int | None, str]] = {
    "reasoning": (4, "the first N tokens are `reasoning`"),
    "reasoning-content": (4, "the first N tokens are `reasoning_content`"),
    "bundle": (4, "N tokens come in each chunk"),
    "late-usage": (500, "the usage comes N ms after the last token"),
    "no-usage": (None, "no usage is sent"),
    "no-done": (None, "the stream has no [DONE]"),
    "stay-open": (None, "the response never ends after its last frame"),
    "odd-framing": (None, "CRLF, `data:` without a space, and comments"),
    "split-bytes": (None, "tokens hold U+2028 and multi-byte characters, and frames are cut within them"),
    "letter-tokens": (3, "a prompt has a token for every N letters, and a template of 20 more"),
    "ignore-limit": (200, "replies have N tokens, whatever was asked for"),
    "stop-early": (5, "replies stop after N tokens"),
    "truncate": (64, "prompts are cut to N tokens, with no error"),
    "strict": (None, "fields that OpenAI does not know get HTTP 422"),
    "http-error": (1, "every Nth request gets HTTP 500"),
    "stream-error": (1, "every Nth reply ends in an error frame under HTTP 200"),
    "error-field": (1, "every Nth reply ends in an `error:` field under HTTP 200"),
    "bad-frame": (1, "every Nth reply has a frame that is not JSON"),
    "no-finish": (1, "every Nth reply has no finish reason"),
    "abort": (1, "every Nth reply finishes with `abort`"),
    "drop": (1, "every Nth reply loses its connection half-way"),
    "stall": (1, "every Nth reply stops half-way, and sends only comments"),
}
"""The default of each one's N, if it has one, and what it does."""


def parse(written: Iterable[str]) -> dict[str, int]:
    """From texts such as `bundle` and `bundle=8`."""
    faults = {}
    for name, equals, amount in (each.partition("=") for each in written):
        if name not in FAULTS:
            raise UserError(f'"{name}" is not a fault.', suggest(name, FAULTS), "--wire-fault")
        if equals and not (amount.isdecimal() and len(amount) < 8 and int(amount) and FAULTS[name][0]):
            wanted = "a whole number above zero" if FAULTS[name][0] else "no number"
            raise UserError(f"{name} takes {wanted}.", f"With it, {FAULTS[name][1]}.", "--wire-fault")
        faults[name] = int(amount) if equals else FAULTS[name][0] or 1
    return faults
