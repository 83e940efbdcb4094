"""The keys of a profile that do not reach its server."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from urllib.parse import urlsplit

from benchtrail.collect.server import weights
from benchtrail.collect.server.command import Command, compose
from benchtrail.collect.server.spec import ServerSpec
from benchtrail.collect.spec import Unused
from benchtrail.errors import UserError


def check_model_is_loaded(spec: ServerSpec, command: Command) -> None:
    """Else the runs would bear the hash of one file, and be measured on another."""
    if spec.weights or command.container_options_at:
        return
    loaded = command.setting("model")
    stated_files = weights.files_of(spec.model)
    loaded_files = weights.files_of(loaded)
    if stated_files and loaded_files and not stated_files[0].samefile(loaded_files[0]):
        raise UserError(
            f'"model" is {spec.model}, but the command loads {loaded}.',
            "Name the model in one place. In a command, {model} stands for it.",
        )


def unused_in_server(spec: ServerSpec) -> Iterator[Unused]:
    yield from _in_connection(spec)
    if not spec.launches:
        if spec.model and spec.body.get("model", spec.model) != spec.model:
            what = '"model" is recorded, but the requests ask for the "model" in the body.'
            yield Unused(("body", "model"), what, "Keep one of them.", is_inapplicable=False)
        return
    command = compose(spec)
    written = Command([*spec.command, *spec.args], dict(spec.env), command.engine)
    yield from _in_import(spec, command)
    for key in ("model", "revision", "context", "slots"):
        if getattr(spec, key):
            yield from _in_launch(key, spec, written, command)
    for flag in ("--host", "--port"):
        if written.option(flag) not in (None, command.option(flag)):
            what = f"{flag} is not used: benchtrail starts the engine on a free port of 127.0.0.1."
            remedy = "Take it out, or give a command and the url at which that will listen."
            yield Unused(("args" if spec.args else "command",), what, remedy, is_inapplicable=False)


def _in_connection(spec: ServerSpec) -> Iterator[Unused]:
    url = urlsplit(spec.url or "")
    if spec.ca and url.scheme != "https":
        yield Unused(("ca",), '"ca" is not used: the address does not begin with https.')
    if spec.api_key_env and url.username:
        yield Unused(("url",), 'The login in "url" is not sent: "api_key_env" takes its place.')
    if spec.api_key_env or url.username:
        for name in spec.headers:
            if name.lower() == "authorization":
                what = (
                    f'The header "{name}" is not sent: the API key or the login in the url takes its place.'
                )
                yield Unused(("headers", name), what)


def _in_import(spec: ServerSpec, command: Command) -> Iterator[Unused]:
    if not (command.engine and command.engine.imports(spec.launch_options)):
        for key in ("parameters", "template"):
            if getattr(spec, key):
                what = f'"{key}" is not used: it is only for engine: ollama with a GGUF file as its model.'
                yield Unused((key,), what, "Give this engine its own flags under args, or take it out.")
    elif spec.context and spec.parameters.get("num_ctx", spec.context) != spec.context:
        what = '"context" is not used: "num_ctx" under parameters takes its place.'
        yield Unused(("parameters", "num_ctx"), what, "Keep one of them.", is_inapplicable=False)


def _in_launch(key: str, spec: ServerSpec, written: Command, command: Command) -> Iterator[Unused]:
    """`written` is the part of `command` that the profile gave itself."""
    engine = command.engine
    if key == "revision" and not (engine and key in engine.key_flags):
        return
    if key == "model" and engine and not engine.names_its_model:
        return
    stated = str(getattr(spec, key))
    told = command.setting(key)
    if told is None:
        if not _mentions(command, stated) or (command.runs_engine_itself and key != "model"):
            what = f'"{key}: {stated}" does not reach the engine, since its command is run as written.'
            remedy = (
                f"Put {{{key}}} into the command, after the engine's flag for it. If a script sets it, "
                f'say so with env: {{{key.upper()}: "{{{key}}}"}}.'
            )
            yield Unused((key,), what, remedy, is_inapplicable=False)
        return
    own = written.setting(key)
    if own is None or "${" in own or _agrees(key, own, spec, command):
        return
    what = f'"{key}" is {stated}, but the command, args or env set it to {own}. The engine gets {told}.'
    yield Unused(
        (key,), what, f"Keep one of them, or write {key}: null in that profile.", is_inapplicable=False
    )


def _agrees(key: str, own: str, spec: ServerSpec, command: Command) -> bool:
    """Whether the profile's own flag or variable says what its key does."""
    assert command.engine
    if key == "model":
        model = spec.model or ""
        is_alias = model == command.option("--served-model-name", "--alias", "-a")
        return is_alias or PurePath(own).name == PurePath(model).name
    options = spec.launch_options
    slots = command.setting("slots") or ""
    if key == "context" and slots.isdecimal():
        options = replace(options, slots=int(slots))
    return own in (str(getattr(spec, key)), str(command.engine.key_values(options)[key]))


def _mentions(command: Command, value: str) -> bool:
    """A container sees a file under another folder, so its name is enough."""
    name = re.compile(rf"(?<![\w.-]){re.escape(PurePath(value).name)}(?![\w.-])")
    return any(map(name.search, [*command.words, *command.env.values()]))
