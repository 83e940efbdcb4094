"""Stops an engine when the harness can no longer do it, as after `kill -9`.

Run as a script, with the engine's process group and the command, if any, that removes its container.
It waits on a pipe from the harness, which the system closes however the harness ends.
"""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 10


def watch(group: int, scratch: str, remove_container: list[str]) -> None:
    if sys.stdin.read():
        return
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGTERM)
        for _ in range(GRACE_SECONDS * 10):
            time.sleep(0.1)
            os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)
    if remove_container:
        subprocess.run(remove_container, check=False)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    watch(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
