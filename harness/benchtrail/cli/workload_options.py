"""The flags of `benchtrail run` that describe a workload."""

from __future__ import annotations

from typing import Any

import click

OPTIONS = [
    click.Option(
        ["--concurrency"], metavar="N,N…", help="Requests in flight; one run for each level.  [default: 1]"
    ),
    click.Option(
        ["--requests"], type=int, help="Measured requests in each run.  [default: 24, or 3 a stream]"
    ),
    click.Option(["--prompt-tokens"], type=int, help="Length of each prompt.  [default: 128]"),
    click.Option(["--output-tokens"], type=int, help="Length of each reply.  [default: 128]"),
    click.Option(["--warmup"], type=int, help="Requests sent first and left out.  [default: 2]"),
]


def fields(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as the keys of a workload in a study file."""
    given = {
        option.name: flags[option.name]
        for option in OPTIONS
        if option.name and flags[option.name] is not None
    }
    if "concurrency" in given:
        given["concurrency"] = given["concurrency"].split(",")
    return given
