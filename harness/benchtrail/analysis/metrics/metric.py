"""What the metric table says of each metric."""

from dataclasses import dataclass
from typing import Literal

MetricKind = Literal["distribution", "single"]
Better = Literal["lower", "higher", ""]


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    unit: str
    better: Better
    definition: str
    kind: MetricKind = "distribution"
    digits: int = 3
    """Significant digits shown. Digits before the decimal point are never rounded away."""
