"""Makes the manual's reference of study keys from the JSON Schema that `benchtrail schema` prints."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from benchtrail.collect.study.file.spec import json_schema

Schema = dict[str, Any]

# Each definition of the schema, with its heading and where its keys are written.
SECTIONS = {
    "Profile": (
        "Profiles",
        "Under `profiles.NAME`. All but `extends`, `abstract` and `workloads` can also be written "
        "at the top of the file, where they apply to every profile.",
    ),
    "StudyWorkload": (
        "Workloads",
        "Under `workloads.NAME`. Those that shape the load are also flags of `benchtrail run --url`: "
        "`prompt_tokens` is `--prompt-tokens`.",
    ),
    "Timing": ("Timed commands", "Under a profile's `time`."),
    "Guards": ("Guards", "Under a profile's `guards`."),
    "Golden": ("Goldens", "In each item of `guards.goldens`."),
    "TelemetrySpec": ("Telemetry", "Under a profile's `telemetry`."),
    "GateSpec": ("Thermal gate", "Under a profile's `gate`."),
    "CooldownSpec": ("Cool-down", "Under a profile's `cooldown`."),
    "BmcSpec": ("BMC", "Under a profile's `bmc`."),
    "AirflowSpec": ("Airflow", "Under a profile's `airflow`."),
    "ControlSpec": ("Airflow control", "Under `airflow.control`."),
    "DeclaredMetric": ("A study's metrics", "Under `metrics.NAME`, at the top of the file."),
    "MetricTerms": ("A workload's metrics", "Under a workload's `metrics.NAME`."),
}


def study_key_reference() -> Markup:
    schema = json_schema()
    definitions = {name: each for name, each in schema["$defs"].items() if "properties" in each}
    if unplaced := definitions.keys() - SECTIONS.keys():
        raise LookupError(f"Add {', '.join(sorted(unplaced))} to SECTIONS in {__file__}.")

    profile_keys = definitions["Profile"]["properties"]
    study_keys = {key: field for key, field in schema["properties"].items() if field != profile_keys.get(key)}
    blocks = [*_section("The study", "At the top of the file.", {"properties": study_keys})]
    for name, (heading, place) in SECTIONS.items():
        blocks.extend(_section(heading, place, definitions[name]))
    return Markup("\n\n".join(blocks))


def _section(heading: str, place: str, definition: Schema) -> Iterator[str]:
    yield f"## {heading}"
    yield place
    for key, field in definition["properties"].items():
        facts = "; ".join(_facts(field, is_required=key in definition.get("required", [])))
        term = f"`{key}` <small>{facts}</small>" if facts else f"`{key}`"
        description = " ".join(field["description"].split())
        yield f"{term}\n:   {description}"


def _facts(field: Schema, *, is_required: bool) -> Iterator[str]:
    if is_required:
        yield "required"
    choices = [choice for option in field.get("anyOf", [field]) for choice in option.get("enum", [])]
    if choices:
        yield "one of " + ", ".join(f"`{choice}`" for choice in choices)
    default = field.get("default")
    # The defaults within a mapping are listed in that mapping's own section.
    if default not in (None, []) and not isinstance(default, dict):
        yield f"default `{_as_written(default)}`"


def _as_written(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_as_written, value))
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)
