"""The argument list and environment that start an engine."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from benchtrail.collect.engines import known, registry
from benchtrail.collect.engines.engine import PORT, Engine
from benchtrail.collect.server.spec import ServerSpec
from benchtrail.errors import UserError


@dataclass(frozen=True)
class Command:
    """As the manifest records it: the port, the scratch folder and each ${NAME} are still to be filled in."""

    words: list[str]
    env: dict[str, str] = field(default_factory=dict)
    engine: Engine | None = None
    """None where only the running server can tell."""

    @property
    def container_options_at(self) -> int | None:
        """Where the options of `docker run` or `podman run` begin."""
        for index, word in enumerate(self.words[:3]):
            if Path(word).name in ("docker", "podman") and "run" in self.words[index + 1 : index + 3]:
                return self.words.index("run", index) + 1
        return None

    @property
    def simulated(self) -> bool:
        for program, subcommand in pairwise(self.words):
            if Path(program).name == "benchtrail" and subcommand == "mock":
                return True
        return False

    def option(self, *flags: str) -> str | None:
        """The last value given to any of these flags."""
        words = []
        for word in self.words:
            if word.startswith("--"):
                words += word.split("=", 1)
            else:
                words.append(word)
        values = [value for flag, value in pairwise(words) if flag in flags]
        return values[-1] if values else None


def compose(spec: ServerSpec) -> Command:
    engine = registry.named(spec.engine) if spec.engine else _recognise(spec.command)
    program = spec.command
    if engine and not program:
        program = list(engine.program)
    if not program:
        raise UserError(
            "this says neither where the server is nor how to start it.",
            f"Give a url, a command, or an engine ({', '.join(known.NAMES)}) and a model.",
        )
    written = Command([*program, *spec.args], dict(spec.env), engine)
    options_at = written.container_options_at
    if options_at and {"-d", "--detach"} & set(written.words[options_at:]):
        raise UserError("a detached container cannot be watched or stopped.", "Leave out --detach.")

    has_address = bool(spec.url) or any(PORT in word for word in [*written.words, *spec.env.values()])
    if engine and engine.is_known and not options_at:
        options = spec.launch_options
        words = written.words if has_address else engine.command(program, options)
        return Command(words, engine.environment(options) | written.env, engine)
    if not has_address:
        example = "-p 127.0.0.1:{port}:8000" if options_at else "--port {port}"
        raise UserError(
            "the command has no place for the free port that benchtrail picks.",
            f'Add "{example}" to it, or give the url at which it will listen.',
        )
    return written


def _recognise(words: list[str]) -> Engine | None:
    # Only the program says what it is: a model's path may hold the name of any engine.
    runs_module = words[1:2] == ["-m"] and "python" in words[0]
    program_words = words[:3] if runs_module else words[:1]
    program = " ".join(Path(word).name for word in program_words)
    for engine in registry.KNOWN:
        if engine.program_pattern and re.search(engine.program_pattern, program):
            return engine
    return None
