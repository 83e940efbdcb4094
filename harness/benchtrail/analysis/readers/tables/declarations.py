"""What a study says about its own metrics."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchtrail.analysis.metrics.metric import Better


@dataclass(frozen=True)
class Declarations:
    units: Mapping[str, str] = field(default_factory=dict)
    """Of each declared metric; empty where it has none. They change how a table is read, so formulas carry them."""
    directions: Mapping[str, Better] = field(default_factory=dict)


NO_DECLARATIONS = Declarations()
