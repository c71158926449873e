"""Keeps edits apart from the work that other threads do without the GIL."""

import threading
import time

POLLING_SECONDS = 1e-4


class Readers:
    """Any number of threads may be inside at once."""

    def __init__(self, lock: "threading.RLock") -> None:
        self._lock = lock
        self.threads: set[int] = set()

    def __enter__(self) -> None:
        with self._lock:
            self.threads.add(threading.get_ident())

    def __exit__(self, *error: object) -> None:
        self.threads.discard(threading.get_ident())


class Gate:
    """Enter it to edit, and its `readers` to read."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # Ctrl-C may leave it held
        self.readers = Readers(self._lock)

    def __enter__(self) -> None:
        self._lock.acquire()
        while self.readers.threads - {threading.get_ident()}:
            time.sleep(POLLING_SECONDS)

    def __exit__(self, *error: object) -> None:
        self._lock.release()
