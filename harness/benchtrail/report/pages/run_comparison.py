"""The one page that compares any two runs, and what it needs from each run's own page."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping

from markupsafe import Markup

from benchtrail.analysis.records import codec
from benchtrail.analysis.records.manifest import Manifest
from benchtrail.report.authoring.templating import render
from benchtrail.report.trail import links
from benchtrail.runs import identity, spelling
from benchtrail.runs.labels import MACHINE

FILE = "runs/compare.html"
TITLE = "Compare two runs"
_SCRIPT = "assets/benchtrail/run-comparison.mjs"
_LABELS = [name for name in (*identity.LOAD_LABELS, MACHINE) if name not in identity.TOPICS]
_TOPICS = identity.TOPICS | {name: f"The {name.replace('_', ' ')} differs" for name in _LABELS}
_TOPICS["version"] = "The engines or their versions differ"
_BEFORE_A_FLAG = re.compile(r" (?=--?[A-Za-z])")


def page_html() -> Markup:
    script = links.between(FILE, _SCRIPT)
    return render("run_comparison.html", title=TITLE, topics=json.dumps(_TOPICS), script=script)


def work(manifest: Manifest) -> str:
    """JSON with a digest of each fact that bears on a comparison, by topic, for the browser to match."""
    topics: dict[str, dict[str, str]] = {}
    for topic, name, stated in _stated(manifest):
        text = json.dumps(_steady(stated), sort_keys=True, default=str)
        topics.setdefault(topic, {})[name] = hashlib.sha256(text.encode()).hexdigest()[:8]
    return json.dumps(topics, separators=(",", ":"))


def _stated(manifest: Manifest) -> Iterator[tuple[str, str, object]]:
    """Topic, name and value. As in `identity.mismatches`, a setting that is a label counts only as a label."""
    for name in _LABELS:
        if name in manifest.labels:
            yield name, "label", str(manifest.labels[name])
    # The lengths that were asked for. To judge the measured ones would take a statistic.
    settings = codec.encode(manifest.settings)
    for name in identity.LENGTHS:
        if settings.get(name) is not None and identity.LEVEL_LABELS[name] not in manifest.labels:
            yield name, "setting", settings[name]
    for fact in identity.facts_for(identity.COMPARING):
        stated = fact.read(manifest) if fact.read else None
        if isinstance(stated, identity.Parts):
            for name, part in stated.items():
                if manifest.labels.keys().isdisjoint({name, identity.LEVEL_LABELS.get(name)}):
                    yield fact.topic, f"{fact.name.partition(':')[0]}.{name}", part
        elif stated is not None:
            yield fact.topic, fact.name, stated


def _steady(stated: object) -> object:
    """Without ports, temporary folders, the order of options, and the difference between 0 and 0.0."""
    if isinstance(stated, float) and stated.is_integer():
        return int(stated)
    if isinstance(stated, str):
        stated = [stated]
    if isinstance(stated, Mapping):
        stated = dict(sorted(stated.items()))
    if not isinstance(stated, list | dict):
        return stated
    # Against nothing, every option differs, and so each is spelled out in its steady form.
    options, _ = spelling.contrast(stated, []) or ("none", "none")
    return sorted(_BEFORE_A_FLAG.split(str(options)))
