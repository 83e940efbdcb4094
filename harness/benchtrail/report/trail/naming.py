"""What a sentence calls a figure, and the run that it was read from."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from benchtrail.analysis import metrics
from benchtrail.runs.labels import LOADS

_NAMED_BARE = ("profile", "workload", "table", "study")
_NEEDS_ITS_NAME = re.compile(r"(?i)[\d.]+k?|true|false|yes|no|on|off")
_ADJECTIVES = {"mean": "mean", "min": "least", "max": "greatest", "stdev": "standard deviation of the"}


def of_run(labels: Mapping[str, str]) -> str:
    """A lone label keeps its name, unless it is the profile. Of several, only a number needs its name."""
    if not labels:
        return ""
    if len(labels) == 1 and labels.keys().isdisjoint(_NAMED_BARE):
        ((name, label),) = labels.items()
        return f" for {name} {label}"
    parts = [
        f"{name} {label}" if _NEEDS_ITS_NAME.fullmatch(label) else label for name, label in labels.items()
    ]
    return f" of {' · '.join(parts)}"


def noun(op: str, name: str) -> str:
    if op == "metric":
        return _metric_noun(name)
    return f"recorded {name}" if op == "fact" else name.replace("_", " ")


def _metric_noun(name: str) -> str:
    metric, statistic = metrics.split(name)
    title = metrics.mid_sentence(metrics.title(metric))
    if statistic == "n":
        return f"number of {title} samples"
    if statistic in _ADJECTIVES:
        return f"{_ADJECTIVES[statistic]} {title}"
    return f"{title} {statistic}".strip()


def telling_labels(label_sets: Sequence[Mapping[str, str]]) -> list[str]:
    """The profile, any load that differs, and as few others as it takes to tell the runs apart."""
    of_runs = [labels for labels in label_sets if labels]
    names = dict.fromkeys(name for labels in of_runs for name in labels)
    last_resort = ("workload", "table", "study")
    candidates = [*(name for name in names if name not in last_resort), *last_resort]

    def groups(by: Sequence[str]) -> int:
        return len({tuple(labels.get(name) for name in by) for labels in of_runs})

    telling = ["profile"]
    for name in candidates:
        is_an_unlike_load = name in LOADS and len({each[name] for each in of_runs if name in each}) > 1
        if is_an_unlike_load or groups([*telling, name]) > groups(telling):
            telling.append(name)
    return telling
