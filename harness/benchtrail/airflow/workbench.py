"""What the reader's browser asks of the model under Pyodide: JSON in, JSON out. Standard library only."""

from __future__ import annotations

import contextlib
import io
import json
import traceback
from dataclasses import asdict, replace
from typing import Any

from benchtrail.airflow.calibration import Point, calibrate, worst_miss
from benchtrail.airflow.thermal import Model, Settings
from benchtrail.errors import UserError

MOST_OUTPUT = 20_000
_FILE = "what-if"


def answer(request: str) -> str:
    """Takes a `model` and `points`, and recalibrates; given `code` and `settings` too, runs that."""
    asked = json.loads(request)
    model = Model(**asked["model"])
    points = [Point(**point) for point in asked["points"]]
    if "code" in asked:
        return json.dumps(_what_if(asked["code"], model, Settings(**asked["settings"]), points))
    try:
        model = calibrate(points, model)
    except UserError as error:
        return json.dumps({"error": " ".join(str(error).split())})
    return json.dumps({"model": asdict(model), "worstMiss": worst_miss(model, points)})


class _Output(io.StringIO):
    def write(self, text: str) -> int:
        room = MOST_OUTPUT - self.tell()
        super().write(text[:room])
        if len(text) > room:
            raise OverflowError(f"Stopped after {MOST_OUTPUT:,} characters of output.")
        return len(text)


def _what_if(code: str, model: Model, settings: Settings, points: list[Point]) -> dict[str, str]:
    names: dict[str, Any] = {"model": model, "settings": settings, "points": points, "__name__": "__main__"}
    names |= {tool.__name__: tool for tool in (Model, Settings, Point, calibrate, replace)}
    output = _Output()
    problem = ""
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            exec(compile(code, _FILE, "exec"), names)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == _FILE]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        problem = f"Line {line}: {type(error).__name__}: {getattr(error, 'msg', error)}"
    return {"output": output.getvalue(), "error": problem}
