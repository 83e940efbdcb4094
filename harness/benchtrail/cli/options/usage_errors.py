"""Errors from further down, as bad usage of a command."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from benchtrail.errors import CheckFailed, UserError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails


@contextmanager
def failed_check_is_bad_usage(where: str = "") -> Iterator[None]:
    """A name that does not exist is bad usage in an argument, and must not pass for a regression in CI."""
    try:
        yield
    except CheckFailed as error:
        raise UserError(error.what, error.remedy, where or error.where) from error


def validation_message(details: ErrorDetails) -> str:
    return details["msg"].removeprefix("Value error, ").rstrip(".") + "."
