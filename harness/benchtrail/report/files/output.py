"""What a build has to publish or to say, beside its pages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from benchtrail.doubts import Doubt
from benchtrail.errors import Problems, UserError
from benchtrail.report.files import full_disk
from benchtrail.report.files.last_site import LastSite

FIRST_RULES = 1
NEWEST_RULES = 2

_HOW_TO_BE_STRICT = f"To have these stop the build, add rules: {NEWEST_RULES} to the plugin in mkdocs.yml."


@dataclass
class Output:
    rules: int = FIRST_RULES
    files: dict[str, bytes] = field(default_factory=dict)
    """By their path in the site."""
    pending: dict[str, Callable[[], bytes]] = field(default_factory=dict)
    """Files that are still being made, each with what waits for its content."""
    last_site: LastSite = field(default_factory=LastSite)
    notices: dict[str, str] = field(default_factory=dict)
    """What the author should know of a build that passes, by topic, so that each is said once."""
    problems: list[UserError] = field(default_factory=list)
    """What keeps the build from passing."""
    warnings: list[UserError] = field(default_factory=list)
    """What the author should look at, though the build passes."""

    def report(self, error: UserError) -> None:
        """This is the only place where `rules` makes a difference."""
        if isinstance(error, Problems):
            for each in error.errors:
                self.report(each)
        elif cause := full_disk.cause_of(error):
            self.problems.append(full_disk.DiskFull(cause))
        elif isinstance(error, Doubt) and self.rules == FIRST_RULES:
            self.warnings.append(error)
        else:
            self.problems.append(error)

    @property
    def message_count(self) -> int:
        return len(self.problems) + len(self.warnings) + len(self.notices)

    def warning_messages(self) -> list[str]:
        """What to tell the author, each thing once."""
        ordered = in_page_order(self.warnings)
        messages = list(dict.fromkeys(f"Warning: {warning}\n" for warning in ordered))
        if any(isinstance(warning, Doubt) for warning in ordered):
            messages.append(_HOW_TO_BE_STRICT)
        return messages


def in_page_order(errors: list[UserError]) -> list[UserError]:
    return sorted(errors, key=_position)


def _position(error: UserError) -> tuple[str, int]:
    file, _, line = error.where.partition(":")
    return file, int(line) if line.isdecimal() else 0
