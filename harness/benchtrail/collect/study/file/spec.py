"""What a study file can say."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from benchtrail.collect.cluster.spec import ClusterAddress
from benchtrail.collect.guards.spec import Guards, GuardsKey
from benchtrail.collect.keys import AUTO, Count, Percent, Repeats, Seconds, Slos
from benchtrail.collect.load.workload import Workload
from benchtrail.collect.monitoring import Monitoring
from benchtrail.collect.server.spec import ServerSpec
from benchtrail.collect.spec import Spec, WordList, Words
from benchtrail.collect.timing.spec import TimingKey
from benchtrail.errors import UserError
from benchtrail.runs.labels import check_label_name

_Label = Annotated[Words, Field(min_length=1, max_length=200)]


class Shared(ServerSpec, Monitoring):
    """The keys that a profile can have, and that the top of the file can give to every profile."""

    time: TimingKey | None = None
    """A shell command to time, in place of a server."""
    labels: dict[str, _Label] = Field(default={})
    """Your own labels for the runs. Each is also a {placeholder}. They keep their spelling: 1.10 is not
    1.1."""
    machine: _Label | None = None
    """What to call the machine. By default its name is made from its hardware."""
    commit: _Label | None = None
    """The commit of the project under test. Give the commit itself, HEAD, or the folder of a clone."""
    matrix: dict[str, WordList | dict[str, Profile | None]] = Field(default={})
    """Options from which one profile is made for each combination. An option is a list of values, or maps
    each value to the keys that it adds. Every option becomes a label. An option named engine, model, context,
    slots or revision also sets that key."""
    guards: GuardsKey = Guards()
    """Checks of what the model says; false turns them off."""
    repeats: Repeats = 1
    """How many times the profile is launched and measured: by default once, or 10 times for a timed command.
    With auto, rounds are added until `precision` is reached. With two or more, intervals are across
    repeats."""
    cluster: ClusterAddress | None = None
    """A Dask scheduler, such as tcp://scheduler:8786, whose workers send the load. With local, one is started here."""
    gpu_reserve_mib: Count | None = None
    """GPU memory in MiB, summed over the GPUs, that must be free once the model is loaded and after each
    run."""

    @field_validator("labels")
    @classmethod
    def _hide_nothing(cls, labels: dict[str, str]) -> dict[str, str]:
        for name in labels:
            try:
                check_label_name(name)
            except UserError as error:
                raise ValueError(f"{error.what} {error.remedy}") from error
        return labels

    @field_validator("machine")
    @classmethod
    def _is_a_name(cls, machine: str | None) -> str | None:
        if machine is not None and not re.fullmatch(r"\w[^,=\x00-\x1f]*", machine):
            raise ValueError("a machine's name begins with a letter or a digit, and has no comma or =")
        return machine

    @property
    def launches(self) -> bool:
        return not self.time and super().launches

    @property
    def is_auto(self) -> bool:
        return self.repeats == AUTO

    @property
    def monitoring(self) -> Monitoring:
        given = self.model_fields_set & set(Monitoring.model_fields)
        return Monitoring(**{key: getattr(self, key) for key in given})


class Profile(Shared):
    """One way of serving a model, or one command."""

    extends: Words | None = None
    """The profile to inherit keys from. Mappings merge key by key, `args` add up, other keys are replaced,
    and null removes a key."""
    abstract: bool = False
    """With true, the profile is not run, and only serves to be extended."""
    workloads: WordList | None = None
    """The workloads that this profile runs. By default all."""


class Thresholds(Spec):
    margin: Percent | None = None
    """The least change that counts as a gain or a loss. By default 2%."""
    max_regression: Percent | None = None
    """A loss of more than this makes benchtrail compare exit with 1."""


class MetricTerms(Thresholds):
    """How changes in a metric, or in one statistic of it, are judged."""

    better: Literal["lower", "higher"] | None = None
    """Which way is better, for .best() and for verdicts."""


class DeclaredMetric(MetricTerms):
    """A metric of the study's own, such as a column of its tables, or terms for a built-in one."""

    unit: Words | None = None
    """The metric's unit, such as ms or tok/s."""


class StudyWorkload(Workload, Thresholds):
    """What to send, and at which load levels."""

    profiles: WordList | None = None
    """The profiles that run this workload. By default all."""
    metrics: dict[str, MetricTerms | None] = Field(default={})
    """By metric name: margins and thresholds that apply to this workload alone."""


class Goal(Spec):
    """When `repeats: auto` stops."""

    precision: Percent = 2.0
    """With repeats: auto, how far each confidence interval may reach to either side, such as 2%."""
    budget: Seconds = 1200.0
    """With repeats: auto, the time to spend at most, such as 20m."""

    @field_validator("precision")
    @classmethod
    def _can_be_reached(cls, precision: float) -> float:
        if not precision:
            raise ValueError("No interval is that narrow. Write a precision such as 2%")
        return precision


class StudyFile(Shared, Goal, Thresholds):
    """A benchtrail study."""

    title: Words | None = None
    """What the site calls this study."""
    source: Words | dict[str, WordList] | None = None
    """Where the figures in the study's tables come from: a title, or title, authors, date, url and note."""
    setup: Words | None = None
    """Instructions for whoever repeats the study, on how to get its programs and models."""
    inputs: WordList = Field(default=[])
    """Further small files beside this one, such as a script, to publish with it as they are."""
    baseline: Words | None = None
    """The profile that the others are compared with. By default the first."""
    slo: Slos = Field(default=[])
    """Objectives for every workload that has none of its own, such as "ttft.p99 < 1 s"."""
    metrics: dict[str, DeclaredMetric | None] = Field(default={})
    """By metric name: the units of your own metrics, and the margins and thresholds of any metric."""
    paired: bool | None = None
    """Set true if, in tables and imports, repeats with the same number were measured together. They are then
    compared in pairs. With false, no repeats are paired."""
    profiles: dict[str, Profile | None] = Field(default={})
    """The server configurations or commands to compare, by name."""
    workloads: dict[str, StudyWorkload | None] = Field(default={})
    """What to send and at which load, by name."""


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **StudyFile.model_json_schema()}
