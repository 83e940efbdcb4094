"""Takes a Vega-Lite specification apart into its views: each a mark, with the data and fields that it draws."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from benchtrail.analysis.records.codec import Json

CONCATENATIONS = ("hconcat", "vconcat", "concat")
# A drawing that stands still shows nothing of these.
_UNSEEN_CHANNELS = ("tooltip", "href", "url", "description", "key", "order")
_TRANSFORMS_THAT_KEEP_NUMBERS = ("filter", "sample", "fold")
_MARKS_THAT_COMPUTE = ("boxplot", "errorbar", "errorband")


@dataclass(frozen=True)
class Encoding:
    channel: str
    field: str
    """Empty for a constant or a count."""
    definition: Json
    """The very object in the specification."""

    @property
    def axis(self) -> str:
        """x2 lies on the axis of x."""
        return self.channel.removesuffix("2")

    @property
    def is_quantitative(self) -> bool:
        return str(self.definition.get("type", "quantitative")) == "quantitative"

    def setting(self, part: str, name: str) -> Any:
        """Such as the "type" of its "scale"."""
        return (self.definition.get(part) or {}).get(name)


@dataclass(frozen=True)
class View:
    node: Json
    """The very object in the specification."""
    rows: list[Json] | None = None
    """None where the data is not in the specification, but fetched or generated."""
    channels: Json = field(default_factory=dict)
    transforms: tuple[Json, ...] = ()
    repeated: dict[str, str] = field(default_factory=dict)
    facets: tuple[Json, ...] = ()
    panel: tuple[int, ...] = ()
    """Views with the same one are layers, and share their axes."""
    own_axes: tuple[str, ...] = ()
    """The axes that it does not share."""

    @property
    def mark(self) -> Json:
        mark = self.node["mark"]
        return mark if isinstance(mark, dict) else {"type": mark}

    @property
    def columns(self) -> list[str]:
        names: Json = {}
        for row in self.rows or ():
            names |= row
        return list(names)

    @property
    def encodings(self) -> list[Encoding]:
        definitions = [("facet", facet) for facet in self.facets]
        for channel, written in self.channels.items():
            if channel not in _UNSEEN_CHANNELS:
                definitions += [(channel, each) for each in _definitions_in(written)]
        return [Encoding(channel, self._field_of(each), each) for channel, each in definitions]

    def encoding(self, channel: str) -> Encoding | None:
        return next((each for each in self.encodings if each.channel == channel), None)

    @property
    def computing_transforms(self) -> list[Json]:
        return [
            step
            for step in self.transforms
            if not any(kind in step for kind in _TRANSFORMS_THAT_KEEP_NUMBERS)
        ]

    @property
    def computes(self) -> bool:
        """Whether Altair draws other numbers than those in its data."""
        if self.computing_transforms or self.mark["type"] in _MARKS_THAT_COMPUTE:
            return True
        return any(_computes(each) for each in self.encodings)

    def is_computed(self, name: str) -> bool:
        """Whether a transform writes this field."""
        return any(name in _outputs(step) for step in self.computing_transforms)

    def columns_behind(self, name: str) -> list[str]:
        """The columns that a field takes its numbers from unchanged: itself, or those folded into it."""
        if self.is_computed(name):
            return []
        for step in self.transforms:
            if "fold" in step and name == step.get("as", ["key", "value"])[1]:
                return [_unescaped(column) for column in step["fold"]]
        return [name] if name in self.columns else []

    @property
    def drawn_columns(self) -> list[str]:
        """Those that reach the drawing, as they are or through a transform."""
        names = []
        for encoding in self.encodings:
            names += self.columns_behind(encoding.field)
        formulas = text_of(self.computing_transforms)
        names += [name for name in self.columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", formulas)]
        return list(dict.fromkeys(names))

    def _field_of(self, definition: Json) -> str:
        name = definition.get("field", "")
        if isinstance(name, dict):
            name = self.repeated.get(name["repeat"], "")
        return _unescaped(name)


def views_of(specification: Json) -> list[View]:
    return list(_views(specification, View({}, rows=[]), specification.get("datasets", {})))


def nodes_of(node: Json) -> Iterator[Json]:
    """A chart, and every chart that it is made of."""
    yield node
    for key in ("layer", *CONCATENATIONS):
        for part in node.get(key, ()):
            yield from nodes_of(part)
    if "spec" in node:
        yield from nodes_of(node["spec"])


def text_of(part: object) -> str:
    """Part of a specification as text in which the names of fields can be looked for."""
    return json.dumps(part, ensure_ascii=False).replace("\\\\", "")


def escaped(name: str) -> str:
    """To Vega-Lite, dots and brackets in a field's name are a path."""
    return re.sub(r"[.\[\]]", r"\\\g<0>", name)


def _unescaped(name: str) -> str:
    return name.replace("\\", "")


def _views(node: Json, outer: View, datasets: Json) -> Iterator[View]:
    scales = node.get("resolve", {}).get("scale", {})
    view = replace(
        outer,
        node=node,
        rows=_rows(node["data"], datasets) if node.get("data") else outer.rows,
        channels=outer.channels | node.get("encoding", {}),
        transforms=(*outer.transforms, *node.get("transform", ())),
        facets=(*outer.facets, *_facets(node.get("facet", {}))),
        own_axes=(*outer.own_axes, *(axis for axis in scales if scales[axis] == "independent")),
    )
    if "mark" in node:
        yield view
    for layer in node.get("layer", ()):
        yield from _views(layer, view, datasets)
    for key in CONCATENATIONS:
        for index, part in enumerate(node.get(key, ())):
            yield from _views(part, replace(view, panel=(*view.panel, index)), datasets)
    if "spec" in node:
        for repeat in _repeats(view, node.get("repeat", {})):
            yield from _views(node["spec"], repeat, datasets)


def _rows(data: Json, datasets: Json) -> list[Json] | None:
    rows = data.get("values", datasets.get(data.get("name", "")))
    if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
        return rows
    return None


def _facets(facet: Json) -> list[Json]:
    if "field" in facet:
        return [facet]
    return list(facet.values())


def _repeats(view: View, repeat: Json | list[str]) -> list[View]:
    """The view once for each combination of the fields that are repeated."""
    by_direction = {"repeat": repeat} if isinstance(repeat, list) else repeat
    views = [view]
    for direction, names in by_direction.items():
        before = views
        views = []
        for index, name in enumerate(names):
            place = () if direction == "layer" else (index,)
            for each in before:
                views.append(
                    replace(each, repeated=each.repeated | {direction: name}, panel=each.panel + place)
                )
    return views


def _definitions_in(written: Json | list[Json] | None) -> Iterator[Json]:
    """A channel may have several, and more under its conditions."""
    for definition in written if isinstance(written, list) else [written]:
        if definition:
            yield definition
            yield from _definitions_in(definition.get("condition"))


def _computes(encoding: Encoding) -> bool:
    definition = encoding.definition
    if any(definition.get(key) for key in ("aggregate", "bin", "impute")):
        return True
    return definition.get("stack") == "normalize" or (encoding.is_quantitative and is_relabelled(encoding))


def is_relabelled(encoding: Encoding) -> bool:
    return any(encoding.setting(guide, "labelExpr") for guide in ("axis", "legend"))


def _outputs(step: Json) -> list[str]:
    names = [step.get("as"), step.get("impute")]
    for key in ("aggregate", "joinaggregate", "window"):
        names += [operation.get("as") for operation in step.get(key, ())]
    outputs: list[str | None] = []
    for name in names:
        outputs += name if isinstance(name, list) else [name]
    return [_unescaped(name) for name in outputs if name]
