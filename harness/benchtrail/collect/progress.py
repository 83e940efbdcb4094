"""How the harness tells a user what it is doing. This base class says nothing."""


class Progress:
    def say(self, message: str) -> None:
        """A line that stays on the screen."""

    def begin(self, title: str, total: int | None) -> None:
        """A step of `total` requests, or of unknown length."""

    def update(self, done: int, detail: str = "") -> None:
        """How far the current step has come."""
