"""Follows a page of the manual as a reader would: it saves the files, runs the commands and builds the Jinja."""

import contextlib
import re
import shlex
import subprocess
import textwrap
from dataclasses import dataclass

from support.needs import ROOT
from support.project import Project

PAGES = sorted((ROOT / "docs/manual").glob("*.md"))
_BLOCK = re.compile(
    r"(?:<!-- not run: (?P<why>[^>]+) -->\s*(?:\{% raw %\}\s*)?)?"
    r'```(?P<language>\w+)(?: title="(?P<file>[^"]+)")?\n(?P<text>.*?)```'
    r"|\{% filter example %\}\{% raw %\}(?P<example>.*?)\{% endraw %\}\{% endfilter %\}",
    re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    file: str | None = None
    """Where the reader is told to save it."""
    why_not_run: str | None = None

    @property
    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" and not self.file else []
        return [command.strip() for line in lines for command in line.split(" && ") if command.strip()]


def blocks(page):
    found = []
    for match in _BLOCK.finditer(page):
        if match["example"]:
            found.append(Block("jinja", textwrap.dedent(match["example"])))
        else:
            found.append(
                Block(match["language"], textwrap.dedent(match["text"]), match["file"], match["why"])
            )
    return found


def follow(page, project):
    """Gives the project that the page ends in. Each block of Jinja gets a page of its own, so it must stand alone."""
    with contextlib.ExitStack() as stack:
        reader = _Reader(project, stack)
        for block in blocks(page):
            if not block.why_not_run:
                reader.take(block)
    if reader.has_unbuilt_pages:
        reader.project.cli("build")
    return reader.project


class _Reader:
    def __init__(self, project, stack):
        self.project = project
        self.has_unbuilt_pages = False
        self._stack = stack
        self._url = None
        self._examples = 0

    def take(self, block):
        if block.file:
            self.project.write(block.file, block.text)
            self.has_unbuilt_pages |= block.file.startswith("docs/")
        elif block.language == "jinja":
            self._examples += 1
            self.project.write(f"docs/example-{self._examples}.md", block.text)
            self.has_unbuilt_pages = True
        for command in block.commands:
            self._run(command)

    def _run(self, command):
        """The mock stands in for any server that a command names. "# exits with 1" after one expects that."""
        expected = re.search(r"# exits with (\d)", command)
        match shlex.split(command, comments=True):
            case [] | ["make" | "pip" | ".", *_] | [_, "-m", "venv", *_]:
                pass  # benchtrail is installed already.
            case ["cd", folder]:
                self.project = Project(self.project.folder / folder)
            case ["benchtrail", "mock", *flags]:
                self._url = self._stack.enter_context(self.project.mock(*flags, "--port", 0))
            case ["benchtrail", "serve" | "build"]:
                self.project.cli("build", exit_code=int(expected[1]) if expected else 0)
                self.has_unbuilt_pages = False
            case ["benchtrail", *words] if not {">", "|", ">>"} & set(words):
                if "--url" in words:
                    words[words.index("--url") + 1] = self._server()
                self.project.cli(*words, exit_code=int(expected[1]) if expected else 0)
            case _:
                subprocess.run(command, shell=True, check=True, cwd=self.project.folder)

    def _server(self):
        self._url = self._url or self._stack.enter_context(self.project.mock("--ttft", 1, "--token-gap", 0.2))
        return self._url
