"""What the exchanges of a launch add up to. A model is not failed for being small, only for being broken."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchtrail.analysis.records.observed import GuardCounts
from benchtrail.collect.guards.asking import GuardExchange, GuardKind, GuardPhase
from benchtrail.collect.guards.judge import similarity
from benchtrail.collect.guards.sentinels import SentinelTrial
from benchtrail.runs import findings, redact
from benchtrail.runs.findings import FindingKind

_BROKEN = ("empty_reply", "degenerate_text", "guard_error")
"""Outcomes that no size of model explains."""
_GOLDEN_KINDS = (GuardKind.BUILT_IN_GOLDEN, GuardKind.USER_GOLDEN, GuardKind.OPEN_ENDED)
_QUOTED_CHARACTERS = 80


@dataclass
class GuardReport:
    failures: dict[FindingKind, str] = field(default_factory=dict)
    """Findings that fail the launch's runs."""
    notes: dict[FindingKind, str] = field(default_factory=dict)
    """Findings that say what the guards could not show."""
    counts: GuardCounts = field(default_factory=GuardCounts)

    def fail(self, kind: FindingKind, message: str) -> None:
        self.failures.setdefault(kind, message)

    def fail_on(self, exchange: GuardExchange) -> None:
        """Each bad outcome is the code of a finding."""
        self.fail(findings.KINDS[exchange.outcome], _describe(exchange))


def assess(
    exchanges: Sequence[GuardExchange],
    trials: Sequence[SentinelTrial],
    reference: Mapping[str, str] | None,
    least_similarity: float,
) -> GuardReport:
    report = GuardReport()
    goldens = [exchange for exchange in exchanges if exchange.kind in _GOLDEN_KINDS]
    _check_each_golden(report, goldens)
    _check_built_in_goldens(report, goldens)
    _count_goldens(report, goldens)
    _check_sentinels(report, trials)
    # A user's golden that got no answer has failed already.
    may_spend_budget = (GuardKind.BUILT_IN_GOLDEN, GuardKind.OPEN_ENDED, GuardKind.SENTINEL)
    for exchange in exchanges:
        if exchange.kind is GuardKind.JSON:
            _check_json(report, exchange)
        elif exchange.kind is GuardKind.OVERFLOW and exchange.outcome == "prompt_truncated":
            report.notes[findings.SILENT_TRUNCATION] = (
                f"This server cuts a prompt that does not fit, and answers as if it had read it: of about "
                f"{exchange.expected_prompt_tokens} tokens it kept {exchange.prompt_tokens}. "
                f"{findings.SILENT_TRUNCATION.remedy}"
            )
        elif exchange.kind in may_spend_budget and exchange.outcome == "reasoning_budget":
            report.notes.setdefault(findings.REASONING_BUDGET, _describe(exchange))
    if reference is not None:
        _compare_with_reference(report, goldens, reference, least_similarity)
    report.counts.passed = not report.failures
    return report


def _check_each_golden(report: GuardReport, goldens: Sequence[GuardExchange]) -> None:
    first_by_prompt = _first_by_prompt(goldens)
    for exchange in goldens:
        must_be_right = exchange.kind is GuardKind.USER_GOLDEN
        if exchange.outcome in _BROKEN or (must_be_right and exchange.outcome != "ok"):
            report.fail_on(exchange)
        was_right = first_by_prompt[exchange.prompt].outcome == "ok"
        if was_right and exchange.outcome not in ("ok", "reasoning_budget", "guard_error"):
            cause = "the sentinels"
            if exchange.phase is GuardPhase.AFTER_LOAD:
                cause = "the load and the sentinels"
            report.fail(
                findings.STATE_CORRUPT,
                f"The golden {_quote(exchange.prompt)} was answered correctly at first, and with "
                f"{_quote(exchange.reply)} after {cause}. The engine stays corrupt until it is restarted.",
            )


def _check_built_in_goldens(report: GuardReport, goldens: Sequence[GuardExchange]) -> None:
    firsts = _first_by_prompt(goldens).values()
    built_in = [exchange for exchange in firsts if exchange.kind is GuardKind.BUILT_IN_GOLDEN]
    wrong = [exchange for exchange in built_in if exchange.outcome == "wrong_answer"]
    any_right = any(exchange.outcome == "ok" for exchange in built_in)
    if len(wrong) > 1 and not any_right:
        report.fail(
            findings.WRONG_ANSWER, f"No built-in golden was answered correctly. {_describe(wrong[0])}"
        )
    elif wrong:
        report.notes[findings.WEAK_GOLDEN] = f"{_describe(wrong[0])} A small model may not know this."


def _count_goldens(report: GuardReport, goldens: Sequence[GuardExchange]) -> None:
    outcomes = [exchange.outcome for exchange in goldens if exchange.kind is not GuardKind.OPEN_ENDED]
    report.counts.goldens = len(outcomes)
    report.counts.goldens_right = outcomes.count("ok")


def _first_by_prompt(exchanges: Sequence[GuardExchange]) -> dict[str, GuardExchange]:
    firsts: dict[str, GuardExchange] = {}
    for exchange in exchanges:
        firsts.setdefault(exchange.prompt, exchange)
    return firsts


def _check_sentinels(report: GuardReport, trials: Sequence[SentinelTrial]) -> None:
    report.counts.sentinels = len(trials)
    report.counts.sentinels_recalled = sum(trial.recalled for trial in trials)
    lost_when_long = []
    lost_when_short = []
    for trial in trials:
        if trial.long.outcome in (*_BROKEN, "prompt_truncated"):
            report.fail_on(trial.long)
        # A refusal or a spent budget says nothing of recall.
        if not trial.control or trial.long.outcome in ("guard_error", "reasoning_budget"):
            continue
        if trial.control.outcome == "ok":
            lost_when_long.append(trial.long)
        else:
            lost_when_short.append(trial.control)
    if lost_when_long:
        _report_lost_keys(report, lost_when_long, len(trials))
    # An engine that has stayed corrupt fails the short prompt too, which then says nothing of the model.
    if lost_when_short and findings.STATE_CORRUPT not in report.failures:
        report.notes[findings.FAILS_AT_SHORT_CONTEXT] = (
            f"The model cannot recall the key even at short context in {len(lost_when_short)} of {len(trials)} "
            "sentinels, so these say nothing about the context limit."
        )


def _report_lost_keys(report: GuardReport, lost: Sequence[GuardExchange], sentinels: int) -> None:
    length = max(exchange.prompt_tokens or exchange.expected_prompt_tokens or 0 for exchange in lost)
    report.counts.sentinel_tokens = length
    seen = (
        f"{len(lost)} of {sentinels} sentinels lost their key at about {length} tokens, "
        f"and recalled it at short context. One answered {_quote(lost[0].reply)}."
    )
    if 2 * len(lost) >= sentinels or any(exchange.outcome in _BROKEN for exchange in lost):
        report.fail(findings.BREAKS_NEAR_LIMIT, f"The model breaks near the context limit: {seen}")
    else:
        report.notes[findings.SENTINEL_MISSED] = f"{seen} That is too few to fail the profile."


def _check_json(report: GuardReport, exchange: GuardExchange) -> None:
    # A grammar allows any amount of white space, and a small model can spend its budget on it.
    unfinished = exchange.finish == "length" and exchange.reply.lstrip().startswith("{")
    if exchange.outcome == "guard_error" or (exchange.outcome == "invalid_json" and unfinished):
        report.notes[findings.JSON_UNCHECKED] = (
            f"Constrained JSON could not be checked. {_describe(exchange)}"
        )
    elif exchange.outcome not in ("ok", "reasoning_budget"):
        report.fail_on(exchange)


def _compare_with_reference(
    report: GuardReport,
    goldens: Sequence[GuardExchange],
    reference: Mapping[str, str],
    least_similarity: float,
) -> None:
    pairs = []
    for exchange in goldens:
        stored_prompt = redact.text(exchange.prompt)
        if exchange.kind is GuardKind.OPEN_ENDED and stored_prompt in reference:
            pairs.append((exchange.reply, reference[stored_prompt]))
    if not pairs:
        report.notes[findings.NO_REFERENCE] = (
            "The reference profile has no answers from a launch that passed its guards, "
            f"so nothing was compared. {findings.NO_REFERENCE.remedy}"
        )
        return
    scores = [similarity(answer, reference_answer) for answer, reference_answer in pairs]
    mean = round(statistics.fmean(scores), 3)
    report.counts.similarity = mean
    if mean < least_similarity:
        answer, reference_answer = pairs[scores.index(min(scores))]
        report.fail(
            findings.DIFFERS_FROM_REFERENCE,
            f"Its answers to the goldens share {mean:.0%} of their words with the reference profile's, and "
            f"{least_similarity:.0%} are required. It said {_quote(answer)} for {_quote(reference_answer)}.",
        )


def _describe(exchange: GuardExchange) -> str:
    if exchange.kind is GuardKind.SENTINEL:
        subject = f"A sentinel of about {exchange.expected_prompt_tokens} tokens"
    elif exchange.kind is GuardKind.JSON:
        subject = f"The JSON guard {_quote(exchange.prompt)}"
    else:
        subject = f"The golden {_quote(exchange.prompt)}"
    reply = _quote(exchange.reply or exchange.reasoning)
    expected = " or ".join(map(_quote, exchange.expect))
    what_happened = {
        "wrong_answer": f"was answered with {reply}, which lacks {expected}.",
        "empty_reply": "got an empty reply.",
        "degenerate_text": f"got degenerate text: {reply}.",
        "invalid_json": f"got a reply that is not valid JSON: {reply}.",
        "guard_error": f"got an error: {exchange.error}",
        "reasoning_budget": f"got no answer: all {exchange.max_tokens} tokens went on reasoning. "
        f"{findings.REASONING_BUDGET.remedy}",
        "prompt_truncated": f"was silently truncated to {exchange.prompt_tokens}. "
        "The engine's context is smaller than the profile says.",
    }
    return f"{subject}, {exchange.phase} the load, {what_happened[exchange.outcome]}"


def _quote(text: str) -> str:
    line = " ".join(redact.text(text).split())
    if len(line) > _QUOTED_CHARACTERS:
        line = f"{line[:_QUOTED_CHARACTERS]}…"
    return f'"{line}"'
