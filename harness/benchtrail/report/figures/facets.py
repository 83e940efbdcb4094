"""Small multiples: a panel for each value of a label, all in one drawing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from benchtrail.analysis.records.codec import Json
from benchtrail.errors import CheckFailed
from benchtrail.report.figures import series, style
from benchtrail.report.figures.short_names import ShortNames
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text

_MOST_PANELS = 24
_SPACING_PX = 16
_TITLE_FONT_PX = 13
_TITLE = {"anchor": "start", "frame": "group", "fontSize": _TITLE_FONT_PX, "fontWeight": 600, "offset": 6}


@dataclass(frozen=True)
class Facet:
    label: str | None = None
    share_x: bool = True
    share_y: bool = True

    @property
    def labels(self) -> list[str]:
        return [self.label] if self.label else []

    def check(self, runs: Selection) -> None:
        if not self.label:
            return
        series.check_label(runs, self.label)
        count = len({run.labels.get(self.label) for run in runs})
        if count > _MOST_PANELS:
            raise CheckFailed(
                f'facet="{self.label}" makes {count:,} panels, and at most {_MOST_PANELS} fit in a figure.',
                "Narrow the selection, or make several figures.",
            )

    def panel_of(self, run: Run) -> Text:
        if not self.label:
            return Text()
        return series.name_of(run, [self.label]) or Text(f"no {self.label.replace('_', ' ')}")

    def of_each(self, runs: Selection) -> list[Text]:
        return list(map(self.panel_of, runs)) if self.label else [Text()] * len(runs)

    def notes(self, panel_count: int) -> list[str]:
        if panel_count < 2 or (self.share_x and self.share_y):
            return []
        return ["Each panel has a scale of its own."]


@dataclass(frozen=True)
class Grid:
    """How the panels stand at one width."""

    panel_count: int
    width_px: int

    @property
    def columns(self) -> int:
        if self.width_px <= style.NARROW_PX or self.panel_count == 1:
            return 1
        return 2 if self.panel_count in (2, 4) else 3

    @property
    def panel_px(self) -> int:
        """With its axis."""
        return (self.width_px - _SPACING_PX * (self.columns - 1)) // self.columns

    def starts_a_row(self, index: int) -> bool:
        return index % self.columns == 0

    def joined(self, titles: Sequence[str], charts: Sequence[Json]) -> Json:
        if not any(titles):
            return charts[0]
        short_titles = ShortNames(titles, _TITLE_FONT_PX, bold=True)
        titled = []
        for title, chart in zip(titles, charts, strict=True):
            text = short_titles.of(title, chart["width"])
            titled.append({**chart, "title": {"text": text, **_TITLE}})
        return {"concat": titled, "columns": self.columns, "spacing": _SPACING_PX, "align": "each"}
