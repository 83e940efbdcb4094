"""What watches the hardware while a study runs."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from benchtrail.collect.progress import Progress
from benchtrail.collect.spec import Spec
from benchtrail.collect.target import Target
from benchtrail.runs.writer import RunWriter


class Monitoring(Spec):
    """The keys of a study file that concern hardware."""


class Monitor:
    @contextmanager
    def watch(self, run: RunWriter, stop: threading.Event) -> Iterator[None]:
        """Surrounds the load of one run. To end it early, call `run.stop` with the reason and set `stop`."""
        yield


@contextmanager
def monitor(spec: Monitoring, target: Target, progress: Progress) -> Iterator[Monitor]:
    """Surrounds everything that is done with one ready, idle server."""
    yield Monitor()
