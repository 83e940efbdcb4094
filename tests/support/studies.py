"""Short studies, and servers that describe themselves as engines do."""

import contextlib
import json
import shlex
import sys

import click
import pytest

from benchtrail.cli.options import mock_engine_options
from benchtrail.mock.server import Mock
from benchtrail.mock.serving import Timing


@pytest.fixture
def serve_like():
    """Starts a quick mock in this process, with the engine flags of `benchtrail mock`."""
    with contextlib.ExitStack() as stack:

        def start(flags="", tls=None, **faults):
            mock = Mock(Timing(ttft_ms=0, token_gap_ms=0.1))
            parser = click.Command("mock", params=mock_engine_options.OPTIONS)
            mock_engine_options.attach(mock, parser.make_context("mock", shlex.split(flags)).params)
            mock.faults = faults
            return stack.enter_context(mock.running(tls=tls))

        yield start


@pytest.fixture
def manifests(project):
    """The manifests of every stored run, oldest first, each with its folder."""

    def read():
        files = project.data.glob("*/runs/*/run.json")
        found = [{**json.loads(file.read_bytes()), "folder": file.parent} for file in files]
        for manifest in found:
            manifest["codes"] = {finding["code"]: finding["message"] for finding in manifest["findings"]}
        return sorted(found, key=lambda manifest: manifest["started"])

    return read


@pytest.fixture
def measure(project, manifests):
    """A short `run --url`; gives the manifest."""

    def run(url, *flags, exit_code=0):
        small = ("--requests", 2, "--warmup", 0, "--output-tokens", 4, "--prompt-tokens", 48)
        project.cli("run", "--url", url, *small, *flags, exit_code=exit_code)
        return manifests()[-1]

    return run


@pytest.fixture
def study(project):
    """Writes data/s/study.yml with a short workload. MOCK stands for a command that starts a quick mock."""

    def write(text, workloads="{w: {requests: 2, warmup: 0, output_tokens: 4}}"):
        mock = f"{shlex.quote(sys.executable)} -m benchtrail mock --port {{port}} --ttft 0 --token-gap 0.1"
        file = project.write("data/s/study.yml", text.replace("MOCK", mock))
        if workloads:
            file.write_text(f"{file.read_text()}\nworkloads: {workloads}\n")
        return "data/s/study.yml"

    return write
