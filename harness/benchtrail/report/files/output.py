"""What a build has to publish or to say, beside its pages."""

from __future__ import annotations

from dataclasses import dataclass, field

from benchtrail.errors import Problems, UserError


@dataclass
class Output:
    files: dict[str, bytes] = field(default_factory=dict)
    """By their path in the site."""
    notices: dict[str, str] = field(default_factory=dict)
    """What the author should know of a build that passes, by topic, so that each is said once."""
    problems: list[UserError] = field(default_factory=list)
    """What keeps the build from passing."""

    def report(self, error: UserError) -> None:
        if isinstance(error, Problems):
            self.problems.extend(error.errors)
        else:
            self.problems.append(error)
