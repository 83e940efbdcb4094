"""The data format, and selections from it.

>>> from benchtrail.runs import Store
>>> Store("data").runs("quick").frame(["concurrency", "ttft.p50"])
"""

from benchtrail.runs.run import Run
from benchtrail.runs.selection import Selection
from benchtrail.runs.store import Store

__all__ = ["Run", "Selection", "Store"]
