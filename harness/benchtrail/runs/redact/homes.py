"""Takes people's names out of paths."""

from __future__ import annotations

import getpass
import os
import re
from collections.abc import Iterator
from pathlib import Path

from benchtrail.runs.redact.rule import HIDDEN, Literal, rule

# Accounts that containers and clouds come with, and folders that stand beside people's.
_NO_PERSON = frozenset(
    "admin app bench benchmark benchmarks benchtrail bin cache checkpoints ci data datasets debian dev docker "
    "ec2-user gemma gguf hf hf_cache hf_home home hub huggingface llama llama.cpp llm local log logs mistral mnt "
    "model models nobody nvidia ollama opt project projects public python qwen results root runner runs scratch "
    "sglang share shared src srv test tmp ubuntu user users usr var venv vllm weights work workspace".split()
)

_SLASH = r"\\?/"
_NAME = r"""[^/\s"'\\,;:<>|()\[\]]+"""
# In JSON or a repr, a path can follow an escaped line break, whose "n" is not part of a word.
_PATH_START = r"(?:(?<![\w.~-])|(?<=\\[nrt]))"
_HOME_START = rf"{_PATH_START}(?<![\w.~-]\\)"
# The folders from the root down. The path of a URL, or of an HTTP route, is none.
_FOLDERS = (
    r"(?:(?<![\w.~/\\\]}-])|(?<=\\[nrt])|(?<=file://))(?!/(?:v\d|api)/)"
    rf"(?:{_SLASH}[\w.@+-]{{1,64}}+){{0,8}}?"
)
_PARENT_OF_HOMES = rf"{_SLASH}(?:homes?|[Uu]sers?|people|[a-z]?scratch)\d{{0,3}}(?={_SLASH})"
# Large sites spread their users out, as in /global/homes/a/ann and /home1/01234/ann.
_SPREAD = rf"{_SLASH}(?:[a-z]|sd|\d{{1,6}})(?={_SLASH})"
_COMMON_FOLDER = rf"(?:{'|'.join(map(re.escape, sorted(_NO_PERSON)))})(?![\w.-])"
_FILE_OR_MODEL = r"[\w.-]{0,80}(?:\.(?:gguf|safetensors|bin|jsonl?|csv|ya?ml|log|txt|py|sh)|-[\d.]{1,6}b)\b"
_SITE_HOME = (
    rf"({_FOLDERS}(?:{_PARENT_OF_HOMES}){{1,3}}+(?:{_SPREAD}){{0,2}}+{_SLASH})"
    rf"(?!(?i:{_COMMON_FOLDER}|{_FILE_OR_MODEL})|[.${{]){_NAME}"
)
_WINDOWS_HOME = r"""(?i)\b[a-z]:[\\/]{1,4}Users[\\/]{1,4}(?:[^\\/"'\n,:]{1,64}(?=[\\/])|[^\\/\s"',]+)"""


RULE = rule(
    ("/home", "users", "/user", "/root", "/people", "scratch", "/u/"),
    {
        _WINDOWS_HOME: "~",
        rf"{_HOME_START}{_SLASH}(?:(?:home|Users){_SLASH}(?:users{_SLASH})?{_NAME}|root(?![\w.-]))": "~",
        rf"((?<![\w.~/:\]}}-])/u/){_NAME}": rf"\1{HIDDEN}",
        _SITE_HOME: rf"\1{HIDDEN}",
        rf"(/(?:home|Users){_SLASH}){_NAME}": rf"\1{HIDDEN}",
    },
)


def own_home() -> Path:
    # Path.home() raises for a user with no HOME and no passwd entry, as in some containers.
    return Path(os.path.expanduser("~"))  # noqa: PTH111


def own_login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""


def folder_literals(folder: Path, home: Path) -> Iterator[Literal]:
    """The current folder and the home. On a cluster, the home is often a link to where the files are."""
    for path, short in ((folder, "."), (home, "~"), (home.resolve(), "~")):
        is_personal = short == "~" and len(path.parts) == 2 and path.name not in _NO_PERSON
        if len(path.parts) > 2 or is_personal:
            pattern = rf"{_PATH_START}{re.escape(str(path))}(?![\w.-])"
            yield Literal(str(path), re.compile(pattern), short)


def login_literals(login: str) -> Iterator[Literal]:
    """Only as a folder of a path, since a login can also be a word, or the owner of a model's repository."""
    if len(login) < 2 or login.lower() in _NO_PERSON:
        return
    # As in /tmp/torchinductor_ann.
    temporary = r"/tmp/[\w.-]{1,64}[_-]"
    before = rf"{_FOLDERS}{_SLASH}|{temporary}|(?<!\w)~"
    pattern = rf"({before}){re.escape(login)}(?![\w-]|\.\w)"
    yield Literal(login, re.compile(pattern), rf"\1{HIDDEN}")
