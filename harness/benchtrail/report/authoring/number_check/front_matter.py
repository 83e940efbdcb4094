"""What a page's front matter tells the number check.

A bad value is a doubt, since any key of the front matter may also be a variable of the author's.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from benchtrail.doubts import Doubt
from benchtrail.report.authoring.page import Page


def is_checked(page: Page, meta: Mapping[str, Any], *, default: bool) -> bool:
    switch = meta.get("number_check", default)
    if not isinstance(switch, bool):
        what = f"number_check: is {switch!r}, which is neither true nor false."
        remedy = (
            "Write number_check: false, without quotes, to leave this page unchecked, or remove the line."
        )
        page.context.output.report(Doubt(what, remedy, page.source.at_key("number_check")))
    return bool(switch)


def names(page: Page, meta: Mapping[str, Any]) -> list[str]:
    listed = meta.get("names") or []
    if not isinstance(listed, list):
        listed = [listed]
    for name in listed:
        if not isinstance(name, str):
            what = f"names: takes a list of words, and {name!r} is not text."
            remedy = (
                'Put each name in quotes, as in names: ["RTX 5060 Ti", "3.10"].\n'
                "If this is a variable of your own, give it another name."
            )
            page.context.output.report(Doubt(what, remedy, page.source.at_key("names")))
    return [name for name in listed if isinstance(name, str)]
