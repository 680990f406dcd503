"""Keeping the jobs that run together within memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class MemoryBudget:
    """Jobs wait their turn for bytes. One that wants more than there is runs alone."""

    def __init__(self, total: int) -> None:
        self.total = self._free = total
        self._changed = threading.Condition()
        self._queue = threading.Lock()  # held while waiting, so small jobs cannot starve a big one

    @contextmanager
    def reserved(self, wanted: int) -> Iterator[None]:
        wanted = min(wanted, self.total)
        with self._queue, self._changed:
            self._changed.wait_for(lambda: self._free >= wanted)
            self._free -= wanted
        try:
            yield
        finally:
            with self._changed:
                self._free += wanted
                self._changed.notify()
