"""What a study file can say."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from benchtrail.collect.guards.spec import Guards, GuardsKey
from benchtrail.collect.keys import Count, Slos, Streams
from benchtrail.collect.load.workload import Workload
from benchtrail.collect.monitoring import Monitoring
from benchtrail.collect.server.spec import ServerSpec
from benchtrail.collect.spec import Spec, WordList, Words
from benchtrail.errors import UserError
from benchtrail.runs.labels import check_label_name


class Shared(ServerSpec, Monitoring):
    """The keys that a profile can have, and that the top of the file can give to every profile."""

    labels: dict[str, Annotated[Words, Field(min_length=1, max_length=200)]] = Field(default={})
    """Your own labels for its runs. Each is also a {placeholder}."""
    matrix: dict[str, WordList | dict[str, Profile | None]] = Field(default={})
    """One profile for each combination. An option lists values, or gives each value the keys that it adds."""
    guards: GuardsKey = Guards()
    """Checks of what the model says; false turns them off."""
    repeats: Streams = Field(default=1, le=1000)
    """How often the engine is launched and measured. Intervals across repeats need at least two."""
    gpu_reserve_mib: Count | None = None
    """GPU memory that must stay free once the model is loaded, and after each run."""

    @field_validator("labels")
    @classmethod
    def _hide_nothing(cls, labels: dict[str, str]) -> dict[str, str]:
        for name in labels:
            try:
                check_label_name(name)
            except UserError as error:
                raise ValueError(f"{error.what} {error.remedy}") from error
        return labels

    @property
    def monitoring(self) -> Monitoring:
        given = self.model_fields_set & set(Monitoring.model_fields)
        return Monitoring(**{key: getattr(self, key) for key in given})


class Profile(Shared):
    """One way of serving a model."""

    extends: Words | None = None
    """The profile whose keys this one starts from."""
    abstract: bool = False
    """It is only there to be extended, and is not run."""
    workloads: WordList | None = None
    """The workloads that it runs. By default all."""


class StudyWorkload(Workload):
    """What to send, and at which load levels."""

    profiles: WordList | None = None
    """The profiles that run it. By default all."""


class DeclaredMetric(Spec):
    """A metric of the study's own, such as a column of its tables."""

    unit: Words | None = None
    """Such as ms or tok/s."""
    better: Literal["lower", "higher"] | None = None
    """Which way is better, for .best() and for verdicts."""


class StudyFile(Shared):
    """A benchtrail study."""

    title: Words | None = None
    """What the site calls this study."""
    source: Words | dict[str, WordList] | None = None
    """Whose figures the study's tables hold: a title, or title, authors, date, url and note."""
    baseline: Words | None = None
    """The profile that verdicts set the others against. By default the first."""
    slo: Slos = Field(default=[])
    """Objectives for every workload that has none of its own, such as "ttft.p99 < 1 s"."""
    metrics: dict[str, DeclaredMetric | None] = Field(default={})
    """The study's own metrics, by name."""
    profiles: dict[str, Profile | None] = Field(default={})
    workloads: dict[str, StudyWorkload | None] = Field(default={})


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **StudyFile.model_json_schema()}
