"""The simulator's script and stylesheet, and the solved flow that goes into them."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from benchtrail.airflow import bands, calibration, thermal
from benchtrail.airflow.reingestion import SHARES
from benchtrail.report.authoring.context import Context

_PACKAGE = Path(__file__).parents[2]
# A wheel carries sim/ inside the package; a checkout has it beside harness/.
SIM = _PACKAGE / "sim" if (_PACKAGE / "sim").is_dir() else _PACKAGE.parents[1] / "sim"
PHYSICS = ("thermal.js", "calibration.js", "bands.js", "flow.js", "particles.js", "heat.js")
_INTERFACE = (
    "palette.js",
    "fans.js",
    "view.js",
    "charts.js",
    "gestures.js",
    "address.js",
    "presets.js",
    "controls.js",
    "choice.js",
    "wording.js",
    "readings.js",
    "sharing.js",
    "readouts.js",
    "python.js",
    "simulator.js",
)


def publish(context: Context, name: str) -> str:
    """Publishes airflow.js, airflow.css or worker.mjs, and gives the link to it."""
    text = script() if name == "airflow.js" else (SIM / name).read_text("utf-8")
    data = text.encode()
    path = f"assets/benchtrail/airflow/{name}"
    context.output.files[path] = data
    # The page and the script must match, so a browser may not keep an older one.
    return f"{context.href(path)}?{hashlib.sha256(data).hexdigest()[:8]}"


def script() -> str:
    """One classic script, since modules and fetch() do not work from file://."""
    return f'(() => {{\n"use strict";\n{source(*PHYSICS, *_INTERFACE)}}})();\n'


def source(*names: str) -> str:
    """Files of sim/, after the constants that they share with Python."""
    shared = {
        "fields": solved()["fields"],
        "shares": SHARES,
        "fanExponent": thermal.FAN_EXPONENT,
        "fanSpeeds": thermal.FAN_SPEEDS,
        "controlBand": thermal.CONTROL_BAND,
        "leastDuty": thermal.LEAST_DUTY,
        "leastMargin": thermal.LEAST_MARGIN_K,
        "mostPoints": calibration.MOST_POINTS,
        "limits": calibration.LIMITS,
        "steepestFanSlope": calibration.STEEPEST_FAN_SLOPE,
        "leastResistance": calibration.LEAST_RESISTANCE_K_PER_W,
        "leastExhaustRise": calibration.LEAST_EXHAUST_RISE_K,
        "readingError": bands.READING_ERROR_K,
        "mostPointsOneByOne": bands.MOST_POINTS_ONE_BY_ONE,
    }
    constants = f"const SHARED = {json.dumps(shared, separators=(',', ':'))};\n"
    scripts = [(SIM / name).read_text("utf-8") for name in names]
    return "\n".join([constants, *scripts])


@cache
def solved() -> dict[str, Any]:
    """Solving takes about a second, so the result is kept under the hash of the code that makes it."""
    code = b"".join(path.read_bytes() for path in sorted((_PACKAGE / "airflow").glob("*.py")))
    cached = user_cache_path("benchtrail") / f"airflow-{hashlib.sha256(code).hexdigest()[:16]}.json"
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(cached.read_bytes()))

    from benchtrail.airflow import fields

    result = fields.solved()
    with contextlib.suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        temporary = cached.with_suffix(f".{os.getpid()}")
        temporary.write_text(json.dumps(result))
        temporary.replace(cached)
    return result
