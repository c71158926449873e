"""Keeps edits apart from the work that other threads do without the GIL."""

import threading
import time

POLLING_SECONDS = 1e-4


class Readers:
    """Any number of threads may be inside at once."""

    def __init__(self, lock: threading.Lock) -> None:
        self._lock, self.count = lock, 0

    def __enter__(self) -> None:
        with self._lock:
            self.count += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self.count -= 1


class Gate:
    """Enter it to edit, and its `readers` to read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.readers = Readers(self._lock)

    def __enter__(self) -> None:
        self._lock.acquire()
        while self.readers.count:
            self._lock.release()
            time.sleep(POLLING_SECONDS)
            self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()
