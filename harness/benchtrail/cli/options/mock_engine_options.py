"""The flags of `benchtrail mock` that concern its simulated engine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from benchtrail.cli.output.terminal import say
from benchtrail.mock import imitations, model_faults

if TYPE_CHECKING:
    from benchtrail.mock.server import Mock

_UNLIMITED_CONTEXT_TOKENS = 2**53

OPTIONS = [
    click.Option(
        ["--like"],
        type=click.Choice(list(imitations.IMITATIONS)),
        help="Describe itself as this engine does.",
    ),
    click.Option(["--model"], default="mock", show_default=True, help="The name of its model."),
    click.Option(
        ["--context"],
        type=click.IntRange(1),
        help=f"Tokens that a request may hold.  "
        f"[default: any; {model_faults.DEFAULT_CONTEXT} with --like or --model-fault]",
    ),
    click.Option(
        ["--model-fault", "--ailment", "model_faults"],
        type=click.Choice(list(model_faults.FAULTS)),
        metavar="NAME",
        multiple=True,
        help="Say the wrong thing; can be repeated. "
        + " ".join(f"{name}: {words}." for name, words in model_faults.FAULTS.items()),
    ),
    click.Option(
        ["--warm-after"],
        type=click.FloatRange(0, 1e6),
        default=0,
        metavar="SECONDS",
        help="Refuse to generate for so long, while /health is fine.",
    ),
    click.Option(["--api-key"], help="Refuse requests that lack this key."),
]


def attach(mock: Mock, flags: dict[str, Any]) -> None:
    """Gives the mock what the flags ask for, before it starts."""
    mock.model = flags["model"]
    engine = flags["like"]
    imitation = imitations.IMITATIONS.get(engine, imitations.PLAIN)
    context = flags["context"]
    if not context and (engine or flags["model_faults"]):
        context = model_faults.DEFAULT_CONTEXT
    if context:
        imitations.imitate(mock, imitation, context)
    if context or flags["warm_after"]:
        model = model_faults.FaultyModel(
            context or _UNLIMITED_CONTEXT_TOKENS,
            flags["model_faults"],
            cuts=imitation.cuts_long_prompts,
            warm_after=flags["warm_after"],
        )
        mock.complete = model.complete
    if imitation.log:
        say(imitation.log)
    if flags["api_key"]:
        imitations.require_key(mock, flags["api_key"])
