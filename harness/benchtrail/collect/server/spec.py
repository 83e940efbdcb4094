"""The keys of a profile that say how to start its engine, or where to find it."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, JsonValue, field_validator

from benchtrail.collect.engines import registry
from benchtrail.collect.engines.engine import LaunchOptions
from benchtrail.collect.keys import Seconds, SomeTokens, Streams
from benchtrail.collect.spec import Spec, Words
from benchtrail.errors import UserError

if TYPE_CHECKING:
    EngineName = str
else:
    EngineName = Literal[registry.NAMES]

VARIABLE = re.compile(r"\$\{(\w+)\}")
_SHELL_OPERATORS = {"|", "||", "&", "&&", ";", ">", ">>", "<", "2>&1"}


def _split(command: object) -> object:
    return shlex.split(command) if isinstance(command, str) else command


def _engine(name: object) -> object:
    return re.sub(r"[ ._-]", "", name).lower() if isinstance(name, str) else name


Arguments = Annotated[list[Words], BeforeValidator(_split, json_schema_input_type=list[Words] | str)]


class ServerSpec(Spec):
    engine: Annotated[EngineName | None, BeforeValidator(_engine)] = None
    """The kind of server. By default it is recognised from the command, or from what answers at the URL."""
    url: Words | None = None
    """A running server's base URL. With a command, the address at which that will listen. In its query,
    ${NAME} takes a value from the environment."""
    command: Arguments = Field(default=[])
    """The command that starts the engine, as a list or a line. No shell runs it. Unless it has {port}, the
    engine's own flags for the model, context, slots and port are added."""
    args: Arguments = Field(default=[])
    """More arguments for the command. A profile adds its own to those that it inherits."""
    env: dict[Annotated[str, Field(pattern=r"^\w+$")], Words] = Field(default={})
    """Variables for the engine. ${NAME} takes a value from the environment, and keeps it out of the record."""
    model: Words | None = None
    """The file, folder or repository to load; at a URL, the name to ask for."""
    weights: Words | None = None
    """The file or folder to hash, where `model` does not name it, as in a container."""
    revision: Words | None = None
    """The commit of the model's repository."""
    context: SomeTokens | None = None
    """The context length: how many tokens one request may hold. The guards test the engine at this length."""
    slots: Streams | None = None
    """How many requests the engine serves at once."""
    parameters: dict[str, JsonValue] = Field(default={})
    """For Ollama: the parameters of the model that is made from a GGUF file, such as num_thread."""
    template: Words | None = None
    """For Ollama: that model's prompt template."""
    ready_timeout: Seconds | None = None
    """How long to wait for the first generation: 10m for a launch, and 30s for a URL that answers 503."""
    api_key_env: Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")] | None = None
    """The name of the environment variable that holds the API key."""
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Words] = Field(default={})
    """Sent with every request, and never stored. ${NAME} takes a value from the environment."""
    body: dict[str, JsonValue] = Field(default={})
    """Further fields of every request's body."""
    ca: Words | None = None
    """A file of certificates to trust for HTTPS."""
    use_proxy: bool = False
    """Follow the environment's proxy variables. A proxy can buffer streams, which spoils their timing."""

    @field_validator("url")
    @classmethod
    def _is_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"[\s\x00-\x1f]", url):
            raise ValueError("this is not an HTTP address. Write it as http://127.0.0.1:8080")
        if parts.fragment:
            raise ValueError("what follows a # is never sent. Take it out, or write the # as %23")
        parts.port  # noqa: B018 (raises for a port that is not a number)
        return url

    @field_validator("command", "args")
    @classmethod
    def _needs_no_shell(cls, words: list[str]) -> list[str]:
        for word in words:
            if word in _SHELL_OPERATORS or "\0" in word:
                raise ValueError(f'no shell runs this, so "{word}" cannot work. Put it in a script')
        return words

    @property
    def launch_options(self) -> LaunchOptions:
        return LaunchOptions(**{option.name: getattr(self, option.name) for option in fields(LaunchOptions)})

    @property
    def launches(self) -> bool:
        return bool(self.command) or not self.url


def from_environment(text: str) -> str:
    """Fills in each ${NAME}."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UserError(f"The environment variable {match[1]} is not set.", "Export it, and run again.")
        return os.environ[match[1]]

    return VARIABLE.sub(value, text)
