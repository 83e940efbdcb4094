"""What a study file can say about the BMC and the airflow."""

from __future__ import annotations

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from benchtrail.collect.keys import Seconds
from benchtrail.collect.spec import Spec


class BmcSpec(Spec):
    url: str = Field(min_length=1)
    """The BMC's address, or `mock` for the simulated server's own. The login comes from
    BENCHTRAIL_BMC_USER and BENCHTRAIL_BMC_PASSWORD."""
    ca: str | None = None
    """A file with the certificate to trust, in place of the system's."""
    insecure: bool = False
    """Accept any certificate."""


class ControlSpec(Spec):
    raise_at: float = Field(default=72, gt=0, le=150)
    """At or above this core temperature, in °C, the airflow goes up a step."""
    lower_at: float = Field(default=60, gt=0, le=150)
    """Once the core has stayed at or below this for four times `hold`, it goes down a step."""
    hold: Seconds = 20
    """The least time between two steps up."""

    @model_validator(mode="after")
    def _has_hysteresis(self) -> Self:
        if self.lower_at >= self.raise_at:
            raise ValueError(f"lower_at ({self.lower_at:g}) must be below raise_at ({self.raise_at:g})")
        return self


class AirflowSpec(Spec):
    slot: PositiveInt
    """The GPU's PCIe slot, as the BMC numbers it."""
    floor: PositiveInt | None = None
    """The least airflow, in linear feet a minute."""
    control: ControlSpec | None = None
    """Follow the GPU's temperature. Write `control: {}` for the defaults."""

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if self.floor is None and self.control is None:
            raise ValueError("give a floor, or `control: {}` for the control loop, or both")
        return self
