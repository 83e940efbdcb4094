"""Makes the pages of many runs on the other cores.

A helper shares nothing with the build but the cache, which it fills from the last run backwards while the build
goes forwards. So it can make a build faster, and nothing else.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_RUNS_FOR_EACH = 80
_MOST = 3


@contextmanager
def helping(data: Path, cache: Path, runs: int) -> Iterator[None]:
    """`runs` is the number of pages that are still to be made."""
    count = min(runs // _RUNS_FOR_EACH, (os.cpu_count() or 1) - 1, _MOST)
    command = [sys.executable, "-P", "-m", __name__, str(data), str(cache), str(count)]
    helpers = [subprocess.Popen([*command, str(index)], stderr=subprocess.DEVNULL) for index in range(count)]
    try:
        yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


def main(data: str, cache: str, count: str, index: str) -> None:
    from benchtrail.report.cache import Cache
    from benchtrail.report.site import Site
    from benchtrail.runs import Store

    site = Site(Store(data), cache=Cache(Path(cache)))
    runs = [(study, run) for study in site.store.studies() for run in study.stored]
    for study, run in runs[::-1][int(index) :: int(count)]:
        site.run_page(study, run)


if __name__ == "__main__":
    main(*sys.argv[1:])
