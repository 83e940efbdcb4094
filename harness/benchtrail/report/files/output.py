"""What a build has to publish or to say, beside its pages."""

from __future__ import annotations

from dataclasses import dataclass, field

from benchtrail.doubts import Doubt
from benchtrail.errors import Problems, UserError

FIRST_RULES = 1
NEWEST_RULES = 2


@dataclass
class Output:
    rules: int = FIRST_RULES
    files: dict[str, bytes] = field(default_factory=dict)
    """By their path in the site."""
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
        elif isinstance(error, Doubt) and self.rules == FIRST_RULES:
            self.warnings.append(error)
        else:
            self.problems.append(error)
