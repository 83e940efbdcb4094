"""The argument list and environment that start an engine."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from benchtrail.collect.engines.spec import Server
from benchtrail.collect.target import EngineName
from benchtrail.errors import UserError

PORT = "{port}"
SCRATCH = "{scratch}"
"""A folder of the launch's own, removed when it ends."""
_ADDRESS = ["--host", "127.0.0.1", "--port", PORT]
_PROGRAMS: dict[EngineName, list[str]] = {
    "llamacpp": ["llama-server"],
    "ollama": ["ollama", "serve"],
    "vllm": ["vllm", "serve"],
    "sglang": ["python3", "-m", "sglang.launch_server"],
}
_MARKS: dict[EngineName, str] = {
    "llamacpp": r"llama-server|llama\.cpp",
    "ollama": "ollama",
    "vllm": "vllm",
    "sglang": "sglang",
}


@dataclass(frozen=True)
class Command:
    """As the manifest records it: the port, the scratch folder and each ${NAME} are still to be filled in."""

    words: list[str]
    env: dict[str, str] = field(default_factory=dict)
    engine: EngineName | None = None

    @property
    def run_at(self) -> int | None:
        """Where the options of `docker run` or `podman run` begin."""
        for index, word in enumerate(self.words[:3]):
            if Path(word).name in ("docker", "podman") and "run" in self.words[index + 1 : index + 3]:
                return self.words.index("run", index) + 1
        return None

    @property
    def simulated(self) -> bool:
        return any(
            Path(first).name == "benchtrail" and second == "mock" for first, second in pairwise(self.words)
        )

    def option(self, *flags: str) -> str | None:
        """The last value given to any of these flags."""
        words = [part for word in self.words for part in (word.split("=", 1) if word[:2] == "--" else [word])]
        values = [value for flag, value in pairwise(words) if flag in flags]
        return values[-1] if values else None


def compose(server: Server) -> Command:
    engine = server.engine or _recognise(server.command)
    if not server.command and engine not in _PROGRAMS:
        raise UserError(
            "this says neither where the server is nor how to start it.",
            "Give a url, a command, or an engine (llamacpp, ollama, vllm, sglang) and a model.",
        )
    program = server.command or _PROGRAMS[engine or "openai"]
    written = Command([*program, *server.args], dict(server.env), engine)
    if written.run_at and {"-d", "--detach"} & set(written.words[written.run_at :]):
        raise UserError("a detached container cannot be watched or stopped.", "Leave out --detach.")
    if server.url or any(PORT in word for word in [*written.words, *server.env.values()]):
        return (
            _with_ollama_settings(written, server) if engine == "ollama" and not written.run_at else written
        )
    if engine not in _PROGRAMS or written.run_at:
        example = "-p 127.0.0.1:{port}:8000" if written.run_at else "--port {port}"
        raise UserError(
            "the command has no place for the free port that benchtrail picks.",
            f'Add "{example}" to it, or give the url at which it will listen.',
        )
    if engine == "ollama":
        words = [*program, *([] if "serve" in program else ["serve"]), *server.args]
        return _with_ollama_settings(Command(words, written.env, engine), server)
    if not server.model and not server.command and not server.args:
        raise UserError("there is no model to load.", "Add model: with a file, a folder or a repository.")
    if engine == "vllm" and Path(program[-1]).name == "vllm":
        program = [*program, "serve"]
    return Command([*program, *_flags(engine, server, program), *server.args, *_ADDRESS], written.env, engine)


def _recognise(words: list[str]) -> EngineName | None:
    # Only the program says what it is: a model's path may hold the name of any engine.
    program = " ".join(
        Path(word).name for word in words[: 3 if words[1:2] == ["-m"] and "python" in words[0] else 1]
    )
    return next((name for name, mark in _MARKS.items() if re.search(mark, program)), None)


def _flags(engine: EngineName | None, server: Server, program: list[str]) -> list[str]:
    model, context, slots = server.model, server.context, server.slots
    pairs: dict[str, object]
    if engine == "llamacpp":
        # Its context is shared out among the slots.
        pairs = {"--model": model, "--ctx-size": context and context * (slots or 1), "--parallel": slots}
        switches = ["--metrics"]
    elif engine == "vllm":
        pairs = {"" if program[-1] == "serve" else "--model": model, "--revision": server.revision}
        pairs |= {"--max-model-len": context, "--max-num-seqs": slots}
        switches = ["--enable-prompt-tokens-details"]
    else:
        pairs = {"--model-path": model, "--revision": server.revision}
        pairs |= {"--context-length": context, "--max-running-requests": slots}
        switches = ["--enable-metrics", "--enable-cache-report"]
    return [str(word) for flag, value in pairs.items() if value for word in (flag, value) if word] + switches


def _with_ollama_settings(command: Command, server: Server) -> Command:
    if not (server.model or "").lower().endswith(".gguf") and "OLLAMA_MODELS" not in server.env:
        raise UserError(
            "Ollama is started with an empty models folder, so it has no model to load.",
            "Give a GGUF file as the model, or set env: {OLLAMA_MODELS: folder} to use one that you pulled.",
        )
    settings = {
        "OLLAMA_HOST": re.sub(r"/v1/?$", "", server.url) if server.url else f"127.0.0.1:{PORT}",
        "OLLAMA_MODELS": f"{SCRATCH}/models",
        # It writes a key below HOME, which need not exist for a service's user.
        "HOME": SCRATCH,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",
        "OLLAMA_KEEP_ALIVE": "-1",
        "OLLAMA_NUM_PARALLEL": str(server.slots or 1),
        **({"OLLAMA_CONTEXT_LENGTH": str(server.context)} if server.context else {}),
    }
    return Command(command.words, settings | command.env, command.engine)
