"""One engine for the length of a launch: started or attached to, waited for, described and stopped."""

from __future__ import annotations

import os
import socket
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchtrail.collect.engines import memory, ollama, weights
from benchtrail.collect.engines.command import compose
from benchtrail.collect.engines.connection import NotReady, fetch, target_at
from benchtrail.collect.engines.identify import Details, details, identify
from benchtrail.collect.engines.process import Process, free_port
from benchtrail.collect.engines.spec import Server
from benchtrail.collect.load.client import Reply, ask
from benchtrail.collect.progress import Progress
from benchtrail.errors import suggest
from benchtrail.runs import redact

_FIRST_PROMPT = [{"role": "user", "content": "Say hello."}]


class Engine:
    """Whoever calls `start` must call `stop`. What was found out stays readable, also after a failure."""

    def __init__(self, server: Server, progress: Progress) -> None:
        self.command = compose(server) if server.launches else None
        self._port = urlsplit(server.url).port or 80 if server.url else free_port()
        self.target = target_at(server.url or f"http://127.0.0.1:{self._port}", server)
        self.process: Process | None = None
        self.cold: Reply | None = None
        """The first generation of a launch."""
        self.weights: dict[str, Any] = {}
        self.observed: dict[str, Any] = {}
        self.notes: dict[str, str] = {}
        self.facts: dict[str, Any] = {"model": server.model, "context": server.context, "slots": server.slots}
        self.facts |= {"body": server.body, "parameters": server.parameters, "template": server.template}
        if self.command:
            self.facts |= {
                "name": self.command.engine,
                "command": self.command.words,
                "env": self.command.env,
            }
            self.target = replace(self.target, simulated=self.command.simulated)
        else:
            self.facts |= {"name": server.engine, "url": redact.url(self.target.url)}
        self._server = server
        self._progress = progress
        self._began = time.monotonic()
        self._patience = server.ready_timeout or (600 if self.command else 30)

    def start(self) -> None:
        """Returns once a real generation has succeeded. Raises NotReady."""
        self._hash_weights()
        if self.command:
            self._launch()
        self._await_routes()
        self.target, models = identify(
            self.target, self.command.engine if self.command else self._server.engine
        )
        self.target = replace(self.target, model=self._choose_model(models))
        # An unknown server may count requests, and has nothing to tell after one.
        if self.command or self.target.engine != "openai":
            self._await_generation(models)
        self._describe(details(self.target, models))

    def stop(self) -> None:
        if self.process:
            self.process.stop()

    def log_end(self) -> str:
        """The last lines of its log, as a sentence for a finding."""
        lines = [line.strip() for line in (self.process.log() if self.process else "").splitlines()]
        last = [redact.text(line)[:300] for line in list(filter(None, lines))[-6:]]
        return "\n".join([" Its log ends:", *last]) if last else ""

    def _hash_weights(self) -> None:
        server, command = self._server, self.command
        named = (server.model or command.option("-m", "--model", "--model-path")) if command else None
        if files := weights.files_of(server.weights or named):
            try:
                self.weights = weights.describe(files)
            except OSError as error:
                raise NotReady(f"{error.filename} cannot be read: {error.strerror}.") from error
        elif server.weights:
            raise NotReady(f"There are no weights at {server.weights}.")

    def _launch(self) -> None:
        assert self.command
        if os.name != "posix":
            raise NotReady(
                "Engines can be launched on Linux and macOS only.", "Start it yourself, and give its url."
            )
        if self._server.url:
            with (
                suppress(OSError),
                socket.create_connection((urlsplit(self.target.url).hostname, self._port), 2),
            ):
                raise NotReady(
                    f"Another server already listens at {self.target.url}, and would be measured instead."
                )
        self._progress.begin(f"starting {Path(self.command.words[0]).name}", None)
        self.process = Process(self.command, self._port)
        self._began = time.monotonic()
        try:
            self.process.start()
        except (OSError, ValueError) as error:
            raise NotReady(
                f"{self.command.words[0]} cannot be run: {getattr(error, 'strerror', error)}."
            ) from error
        self.target = replace(self.target, pid=None if self.process.in_container else self.process.pid)

    def _await_routes(self) -> None:
        # SGLang lists its model while it still warms up, and only /health says so.
        routes = ("/v1/models", "/health") if self.process else ("/v1/models",)
        while True:
            try:
                if all(fetch(self.target, route).status != 503 for route in routes):
                    return
                state = "It answers HTTP 503."
            except NotReady:
                if not self.process:
                    raise
                state = "It does not answer on its port."
            self._pause(state)

    def _choose_model(self, models: dict[str, Any]) -> str:
        wanted = self._server.model
        if self.process and self.target.engine == "ollama" and (wanted or "").lower().endswith(".gguf"):
            if not (files := weights.files_of(wanted)):
                raise NotReady(f"There is no file {wanted}.")
            folder = Path(self.process.env.get("OLLAMA_MODELS", ""))
            own, began = folder.is_relative_to(self.process.scratch), time.monotonic()
            digest = weights.describe(files[:1])["sha256"]
            ollama.create_model(self.target, self._server, files[0], digest, folder if own else None)
            # Importing the file is the harness's doing, and no part of the engine's load time.
            self._began += time.monotonic() - began
            return ollama.MODEL
        # A launched engine serves the file that it was given under a name of its own choosing.
        if wanted and (not self.process or not models or wanted in models or self.target.engine == "ollama"):
            return wanted
        if not models:
            raise NotReady(
                f"{self.target.url}/v1/models lists no model.", "Check the URL, or name one with --model."
            )
        return next(iter(models))

    def _await_generation(self, models: dict[str, Any]) -> None:
        failures = 0
        while True:
            left = self._patience - (time.monotonic() - self._began) if self.process else 600
            reply = ask(self.target, _FIRST_PROMPT, 8, timeout=max(left, 1))
            if not reply.error:
                self.cold = reply if self.process else None
                return
            if reply.status in (401, 403):
                raise NotReady(f"The server refuses to generate: {reply.error}", "Check the API key.")
            if reply.status == 404 and self.target.model not in models:
                raise NotReady(
                    f'There is no model "{self.target.model}".', suggest(self.target.model, models)
                )
            failures += 1
            # Waiting mends neither a refusal nor empty replies. The guards and the load will report them.
            if reply.status not in (429, 503) and not self.process:
                return
            if (reply.status in (400, 404, 422) or reply.finish in ("stop", "length")) and failures >= 10:
                return
            if self.target.engine == "ollama" and reply.status == 500:
                raise NotReady(f"Ollama cannot load the model: {reply.error}")
            self._pause(f"Its last answer to a generation: {reply.error}")

    def _pause(self, state: str) -> None:
        if self.process and (ended := self.process.ended):
            raise NotReady(f"The engine {ended} before it was ready.")
        if (waited := time.monotonic() - self._began) > self._patience:
            raise NotReady(f"The engine was not ready after {self._patience:g} s (ready_timeout). {state}")
        time.sleep(min(0.05 + waited / 100, 1))

    def _describe(self, told: Details) -> None:
        server, sizes = self._server, dict(told.memory)
        slots = told.slots or server.slots
        if self.command and self.process:
            self.observed["load_seconds"] = round(time.monotonic() - self._began, 3)
            if not self.process.in_container:
                self.observed["resident_mib"] = self.process.resident_mib()
            sizes |= memory.from_log(self.target.engine, self.process.log())
            stated = (
                self.command.env.get("OLLAMA_NUM_PARALLEL") or self.command.option("--max-num-seqs") or ""
            )
            slots = told.slots or (int(stated) if stated.isdecimal() else server.slots)
        if told.tensor_bytes:
            sizes["weights_mib"] = told.tensor_bytes / 2**20
        # The sentinels go to the length that the profile promises, whatever the engine has made of it.
        self.target = replace(self.target, context=server.context or told.context, slots=slots)
        if server.context and told.context and told.context < server.context:
            self.notes["context_smaller"] = (
                f"The engine gives a request {told.context} tokens of context, not the {server.context} stated."
            )
        self._pin(told)
        self.facts |= {
            "name": self.target.engine,
            "version": told.version,
            "model": server.model if self.target.model == ollama.MODEL else self.target.model,
            "context": told.context or server.context,
            "slots": slots,
            "memory": {key: round(size, 2) for key, size in sizes.items()},
            "settings": told.settings,
        }

    def _pin(self, told: Details) -> None:
        if not self.weights and self.target.local and (files := weights.files_of(told.path)):
            # The server's path may be relative to another folder, or lie in a container.
            with suppress(OSError):
                spare = sum(file.stat().st_size for file in files) - (told.tensor_bytes or 0)
                if 0 <= spare < 2**26 if told.tensor_bytes else Path(told.path or "").is_absolute():
                    self.weights = weights.describe(files) if weights.are_weights(files) else {}
        revision = (
            self._server.revision or told.revision or (self.command and self.command.option("--revision"))
        )
        stated = {"sha256": told.sha256, "revision": revision}
        self.weights = {key: value for key, value in stated.items() if value} | self.weights
        # The plain mock has no weights to pin.
        if not weights.is_pinned(self.weights) and not (
            self.target.simulated and self.target.engine == "openai"
        ):
            self.notes["unpinned_model"] = (
                "Neither a hash nor a commit of the weights is known, so a later run may get other weights under "
                "this name. Give the file as weights, or the repository's full commit as revision."
            )
