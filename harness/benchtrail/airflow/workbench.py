"""Runs the reader's code against the model, under Pyodide: JSON in, JSON out. Standard library only."""

from __future__ import annotations

import ast
import contextlib
import io
import json
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from benchtrail.airflow.bands import Fits
from benchtrail.airflow.calibration import Point, calibrate
from benchtrail.airflow.thermal import Model, Settings

MOST_OUTPUT = 20_000
_MOST_ERROR = 2_000
_MOST_CALLERS = 5
_FILE = "what-if"


def answer(request: str, on_output: Callable[[str], object] | None = None) -> str:
    """Runs `code` with a `model`, `settings` and `points`, and gives its `output` and `error`.

    `on_output` hears each piece as it is printed, since code that has to be stopped never answers.
    """
    asked = json.loads(request)
    names: dict[str, Any] = {
        "model": Model(**asked["model"]),
        "settings": Settings(**asked["settings"]),
        "points": [Point(**point) for point in asked["points"]],
        "__name__": "__main__",
    }
    names |= {tool.__name__: tool for tool in (Model, Settings, Point, Fits, calibrate, replace)}
    output = _Output(on_output)
    problem = ""
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            _run(asked["code"], names)
    except BaseException as error:
        problem = _describe(error, asked["code"])
    return json.dumps({"output": output.getvalue(), "error": problem})


class _Output(io.StringIO):
    def __init__(self, listener: Callable[[str], object] | None) -> None:
        super().__init__()
        self._listener = listener

    def write(self, text: str) -> int:
        kept = text[: MOST_OUTPUT - self.tell()]
        super().write(kept)
        if kept and self._listener:
            self._listener(kept)
        if len(kept) < len(text):
            raise OverflowError(f"Stopped after {MOST_OUTPUT:,} characters of output.")
        return len(text)


def _run(code: str, names: dict[str, Any]) -> None:
    """As in a console, the value of a closing expression is printed."""
    module = ast.parse(code, _FILE)
    last = module.body[-1] if module.body else None
    if not isinstance(last, ast.Expr):
        exec(compile(module, _FILE, "exec"), names)
        return
    module.body.pop()
    exec(compile(module, _FILE, "exec"), names)
    result = eval(compile(ast.Expression(last.value), _FILE, "eval"), names)
    if result is not None:
        print(repr(result))


def _describe(error: BaseException, code: str) -> str:
    """What went wrong, then the line of the reader's code, then the lines that led there."""
    frames = traceback.extract_tb(error.__traceback__)
    numbers = [frame.lineno for frame in frames if frame.filename == _FILE and frame.lineno]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == _FILE and error.lineno:
        numbers.append(error.lineno)
        message = error.msg
    what = f"{type(error).__name__}: {message[:_MOST_ERROR]}".removesuffix(": ")
    if not numbers:
        return what

    source = dict(enumerate(code.split("\n"), 1))
    failed, *callers = dict.fromkeys(reversed(numbers))
    lines = [f"Line {failed}: {what}", f"    {source.get(failed, '').strip()}"]
    for number in callers[:_MOST_CALLERS]:
        lines.append(f"Called from line {number}: {source.get(number, '').strip()}")
    return "\n".join(lines).rstrip()
