"""The guard round every change to a backend.

It waits until no batch of searches is reading the backend, and it puts off Ctrl-C until the change
is whole. Otherwise a `KeyboardInterrupt` could leave a mesh half edited.
"""

# The `signal` module wraps this one, and its conversion of handlers to enums takes as long as a
# small edit.
import _signal  # type: ignore[import-not-found]
import threading
from typing import Any

from navkit.scheduler.lock import MapLock


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def let_ctrl_c_through() -> None:
    """Deliver a Ctrl-C that a guard has put off. Call it between two stages of a long edit."""
    guard = getattr(_signal.getsignal(_signal.SIGINT), "__self__", None)
    if isinstance(guard, EditGuard) and guard._is_pressed and _is_main_thread():
        guard._is_pressed = False
        guard._handler(_signal.SIGINT, None)


class EditGuard:
    """A context manager that is entered once, while the map's lock is held."""

    def __init__(self, lock: MapLock) -> None:
        self._lock = lock
        self._handler: Any = None  # the game's handler of Ctrl-C, while the guard replaces it
        self._is_pressed = False

    def __enter__(self) -> None:
        self._lock.wait_for_readers()
        handler = _signal.getsignal(_signal.SIGINT)
        if callable(handler) and _is_main_thread():
            self._handler = handler
            _signal.signal(_signal.SIGINT, self._hear)

    def __exit__(self, *error: object) -> None:
        if self._handler is not None:
            _signal.signal(_signal.SIGINT, self._handler)
            if self._is_pressed:
                _signal.raise_signal(_signal.SIGINT)

    def _hear(self, number: int, frame: object) -> None:
        self._is_pressed = True
