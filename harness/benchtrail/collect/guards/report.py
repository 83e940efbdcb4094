"""What the exchanges of a launch add up to. A model is not failed for being small, only for being broken."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchtrail.analysis.records.observed import GuardCounts
from benchtrail.collect.guards.asking import GuardExchange
from benchtrail.collect.guards.judge import similarity
from benchtrail.collect.guards.sentinels import Trial
from benchtrail.runs import findings, redact
from benchtrail.runs.findings import FindingKind

_BROKEN = ("empty_reply", "degenerate_text", "guard_error")
"""Outcomes that no size of model explains."""
_NAMES = {
    "golden": "golden",
    "own": "golden",
    "open": "golden",
    "json": "JSON guard",
    "control": "short sentinel",
}


@dataclass
class GuardReport:
    failures: dict[FindingKind, str] = field(default_factory=dict)
    """Findings that fail the launch's runs."""
    notes: dict[FindingKind, str] = field(default_factory=dict)
    """Findings that say what the guards could not show."""
    counts: GuardCounts = field(default_factory=GuardCounts)

    def fail(self, kind: FindingKind, message: str) -> None:
        self.failures.setdefault(kind, message)

    def fail_on(self, asked: GuardExchange) -> None:
        """Each bad outcome is the code of a finding."""
        self.fail(findings.KINDS[asked.outcome], _describe(asked))


def assess(
    exchanges: Sequence[GuardExchange],
    trials: Sequence[Trial],
    reference: Mapping[str, str] | None,
    least: float,
) -> GuardReport:
    report = GuardReport()
    _goldens(report, [asked for asked in exchanges if asked.kind in ("golden", "own", "open")])
    _sentinels(report, trials)
    for asked in exchanges:
        if asked.kind == "json":
            _constrained(report, asked)
        elif asked.kind == "overflow" and asked.outcome == "prompt_truncated":
            report.notes[findings.SILENT_TRUNCATION] = (
                f"This server cuts a prompt that does not fit, and answers as if it had read it: of about "
                f"{asked.expected_prompt_tokens} tokens it kept {asked.prompt_tokens}. "
                f"{findings.SILENT_TRUNCATION.remedy}"
            )
        elif asked.outcome == "reasoning_budget" and asked.kind in ("golden", "open", "json", "sentinel"):
            report.notes.setdefault(findings.REASONING_BUDGET, _describe(asked))
    if reference is not None:
        _against_reference(report, [asked for asked in exchanges if asked.kind == "open"], reference, least)
    report.counts.passed = not report.failures
    return report


def _goldens(report: GuardReport, asked: Sequence[GuardExchange]) -> None:
    first: dict[str, GuardExchange] = {}
    for exchange in asked:
        earlier = first.setdefault(exchange.prompt, exchange)
        if exchange.outcome in _BROKEN or (exchange.kind == "own" and exchange.outcome != "ok"):
            report.fail_on(exchange)
        if earlier.outcome == "ok" and exchange.outcome not in ("ok", "reasoning_budget", "guard_error"):
            cause = "the sentinels" if exchange.phase == "before" else "the load and the sentinels"
            report.fail(
                findings.STATE_CORRUPT,
                f"The golden {_quote(exchange.prompt)} was answered correctly at first, and with "
                f"{_quote(exchange.reply)} after {cause}. The engine stays corrupt until it is restarted.",
            )
    answered = [e for e in first.values() if e.kind == "golden" and e.outcome in ("ok", "wrong_answer")]
    wrong = [exchange for exchange in answered if exchange.outcome == "wrong_answer"]
    if len(wrong) > 1 and len(wrong) == len(answered):
        report.fail(
            findings.WRONG_ANSWER, f"No built-in golden was answered correctly. {_describe(wrong[0])}"
        )
    elif wrong:
        report.notes[findings.WEAK_GOLDEN] = f"{_describe(wrong[0])} A small model may not know this."
    checked = [exchange for exchange in asked if exchange.kind != "open"]
    report.counts.goldens = len(checked)
    report.counts.goldens_right = sum(exchange.outcome == "ok" for exchange in checked)


def _sentinels(report: GuardReport, trials: Sequence[Trial]) -> None:
    report.counts.sentinels = len(trials)
    report.counts.sentinels_recalled = sum(trial.recalled for trial in trials)
    for trial in trials:
        if trial.long.outcome in (*_BROKEN, "prompt_truncated"):
            report.fail_on(trial.long)
    # A refusal or a spent budget says nothing of recall.
    missed = [t for t in trials if t.control and t.long.outcome not in ("guard_error", "reasoning_budget")]
    broken = [trial for trial in missed if trial.breaks]
    if broken:
        length = max(trial.long.prompt_tokens or trial.long.expected_prompt_tokens or 0 for trial in broken)
        report.counts.sentinel_tokens = length
        seen = (
            f"{len(broken)} of {len(trials)} sentinels lost their key at about {length} tokens, "
            f"and recalled it at short context. One answered {_quote(broken[0].long.reply)}."
        )
        if 2 * len(broken) >= len(trials) or any(trial.long.outcome in _BROKEN for trial in broken):
            report.fail(findings.BREAKS_NEAR_LIMIT, f"The model breaks near the context limit: {seen}")
        else:
            report.notes[findings.SENTINEL_MISSED] = f"{seen} That is too few to fail the profile."
    # An engine that has stayed corrupt fails the short prompt too, which then says nothing of the model.
    unable = [trial for trial in missed if not trial.breaks]
    if unable and findings.STATE_CORRUPT not in report.failures:
        report.notes[findings.FAILS_AT_SHORT_CONTEXT] = (
            f"The model cannot recall the key even at short context in {len(unable)} of {len(trials)} "
            "sentinels, so these say nothing about the context limit."
        )


def _constrained(report: GuardReport, asked: GuardExchange) -> None:
    # A grammar allows any amount of white space, and a small model can spend its budget on it.
    unfinished = asked.finish == "length" and asked.reply.lstrip().startswith("{")
    if asked.outcome == "guard_error" or (asked.outcome == "invalid_json" and unfinished):
        report.notes[findings.JSON_UNCHECKED] = f"Constrained JSON could not be checked. {_describe(asked)}"
    elif asked.outcome not in ("ok", "reasoning_budget"):
        report.fail_on(asked)


def _against_reference(
    report: GuardReport, asked: Sequence[GuardExchange], reference: Mapping[str, str], least: float
) -> None:
    pairs = [(e, reference[prompt]) for e in asked if (prompt := redact.text(e.prompt)) in reference]
    if not pairs:
        report.notes[findings.NO_REFERENCE] = (
            "The reference profile has no answers from a launch that passed its guards, "
            f"so nothing was compared. {findings.NO_REFERENCE.remedy}"
        )
        return
    scores = [similarity(exchange.reply, answer) for exchange, answer in pairs]
    mean = report.counts.similarity = round(statistics.fmean(scores), 3)
    if mean < least:
        exchange, answer = pairs[scores.index(min(scores))]
        report.fail(
            findings.DIFFERS_FROM_REFERENCE,
            f"Its answers to the goldens share {mean:.0%} of their words with the reference profile's, and "
            f"{least:.0%} are required. It said {_quote(exchange.reply)} for {_quote(answer)}.",
        )


def _describe(asked: GuardExchange) -> str:
    if asked.kind == "sentinel":
        subject = f"A sentinel of about {asked.expected_prompt_tokens} tokens"
    else:
        subject = f"The {_NAMES[asked.kind]} {_quote(asked.prompt)}"
    reply = _quote(asked.reply or asked.reasoning)
    seen = {
        "wrong_answer": f"was answered with {reply}, which lacks {' or '.join(map(_quote, asked.expect))}.",
        "empty_reply": "got an empty reply.",
        "degenerate_text": f"got degenerate text: {reply}.",
        "invalid_json": f"got a reply that is not valid JSON: {reply}.",
        "guard_error": f"got an error: {asked.error}",
        "reasoning_budget": f"got no answer: all {asked.max_tokens} tokens went on reasoning. "
        f"{findings.REASONING_BUDGET.remedy}",
        "prompt_truncated": f"was silently truncated to {asked.prompt_tokens}. "
        "The engine's context is smaller than the profile says.",
    }
    return f"{subject}, {asked.phase} the load, {seen[asked.outcome]}"


def _quote(text: str) -> str:
    line = " ".join(redact.text(text).split())
    return f'"{line[:80]}…"' if len(line) > 80 else f'"{line}"'
