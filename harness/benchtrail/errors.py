"""Errors that a user can act on. Each says where, what was seen and what to do."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Bad usage or a bad file. The command line prints it without a traceback."""

    exit_code = 2

    def __init__(self, what: str, remedy: str = "", where: str = "") -> None:
        super().__init__(what, remedy, where)
        self.what = what
        self.remedy = remedy
        self.where = where

    def __str__(self) -> str:
        head = f"{self.where}: {self.what}" if self.where else self.what
        return "\n  ".join([head, *self.remedy.splitlines()])


class CheckFailed(UserError):
    """The input was understood, and a check on it did not hold."""

    exit_code = 1


class Problems(UserError):
    """Several errors, reported in one go."""

    def __init__(self, errors: Iterable[UserError]) -> None:
        self.errors = list({str(error): error for error in errors}.values())
        self.exit_code = max(error.exit_code for error in self.errors)
        lines = [str(error) for error in self.errors]
        if len(lines) > 1:
            lines.append(f"{len(lines)} problems.")
        super().__init__("\n\n".join(lines))


def suggest(name: str, known: Iterable[str]) -> str:
    """A remedy for a name that is not among the known ones: the nearest, else a short list."""
    options = {option.casefold(): option for option in known}
    if nearest := difflib.get_close_matches(name.casefold(), options, n=1):
        return f'Did you mean "{options[nearest[0]]}"?'
    if not options:
        return "There are none to choose from."
    listed = ", ".join(list(options.values())[:12])
    return f"Choose from: {listed}{', …' if len(options) > 12 else '.'}"
