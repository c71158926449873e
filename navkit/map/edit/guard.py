"""Round a change to a map's ground: no search is reading it, and Ctrl-C waits for it to end."""

# `signal` wraps this one, and takes as long as a small edit to turn handlers into enums.
import _signal  # type: ignore[import-not-found]
import threading
from typing import Any

from navkit.scheduler.lock import MapLock


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def let_ctrl_c_through() -> None:
    """From inside a gate, between two stages of a long edit."""
    gate = getattr(_signal.getsignal(_signal.SIGINT), "__self__", None)
    if isinstance(gate, EditGuard) and gate._is_pressed and _is_main_thread():
        gate._is_pressed = False
        gate._handler(_signal.SIGINT, None)


class EditGuard:
    """Enter it once, while holding the turn."""

    def __init__(self, lock: MapLock) -> None:
        self._lock = lock
        self._handler: Any = None  # the game's own, while this one stands in for it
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

    def _hear(self, number: int, frame: Any) -> None:
        self._is_pressed = True
