from __future__ import annotations

import json
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchtrail.cli.options import mock_engine_options, mock_hardware_options
from benchtrail.cli.output.terminal import say
from benchtrail.mock import wire_faults

if TYPE_CHECKING:
    from benchtrail.mock.server import Mock

_STOP_CHECK_INTERVAL_S = 0.2
_POSITIVE = click.FloatRange(0, 1e9, min_open=True)
_NOT_NEGATIVE = click.FloatRange(0, 1e9)


@click.command("mock", params=[*mock_engine_options.OPTIONS, *mock_hardware_options.OPTIONS])
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8090, show_default=True, help="0 takes a free one."
)
@click.option("--ttft", type=_NOT_NEGATIVE, default=50, show_default=True, help="Time to first token, in ms.")
@click.option(
    "--token-gap", type=_NOT_NEGATIVE, default=10, show_default=True, help="Time between tokens, in ms."
)
@click.option(
    "--decode-rate", type=_POSITIVE, help="Tokens a second for one stream, in place of --token-gap."
)
@click.option("--prefill-rate", type=_POSITIVE, help="Prompt tokens a second; adds to the TTFT.")
@click.option("--slots", type=click.IntRange(1), help="Requests served at once; the others wait.")
@click.option(
    "--batch-slowdown", type=_NOT_NEGATIVE, default=0, help="Share that each further stream adds to delays."
)
@click.option(
    "--jitter", type=click.FloatRange(0, 2), default=0, help="Relative spread of each request's pace."
)
@click.option("--seed", default=0, help="Seeds the jitter.")
@click.option("--prefix-cache", is_flag=True, help="Cache prompt prefixes, which then take no prefill time.")
@click.option(
    "--wire-fault",
    metavar="NAME[=N]",
    multiple=True,
    help=f"Misbehave; can be repeated: {', '.join(wire_faults.FAULTS)}.",
)
@click.option(
    "--record", type=click.Path(dir_okay=False, path_type=Path), help="Write its own record here on exit."
)
def command(port: int, record: Path | None, **flags: Any) -> None:
    """Serve a simulated model with known timing.

    It prints its URL, and keeps its own record of every request at /truth.
    """
    mock = _make_mock(flags)
    stop = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stop.set())
    with mock.running(port):
        click.echo(mock.url)
        say(f"Measure it with: benchtrail run --url {mock.url}\nCtrl-C stops it.")
        while not stop.wait(_STOP_CHECK_INTERVAL_S):
            pass
    if record:
        record.write_text("".join(json.dumps(row) + "\n" for row in mock.record), encoding="utf-8")


def _make_mock(flags: dict[str, Any]) -> Mock:
    from benchtrail.mock.prefix_cache import PrefixCache
    from benchtrail.mock.server import Mock
    from benchtrail.mock.serving import Timing

    token_gap_ms = 1000 / flags["decode_rate"] if flags["decode_rate"] else flags["token_gap"]
    timing = {name: flags[name] for name in ("prefill_rate", "slots", "batch_slowdown", "jitter", "seed")}
    mock = Mock(Timing(flags["ttft"], token_gap_ms, **timing))
    mock.faults = wire_faults.parse(flags["wire_fault"])
    mock.cache = PrefixCache() if flags["prefix_cache"] else None
    mock_engine_options.attach(mock, flags)
    mock_hardware_options.attach(mock, flags)
    return mock
