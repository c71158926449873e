"""Lets a board have its lock before it has a backend, which a `HexGrid` builds only on demand."""

from navkit.map.backend import Backend
from navkit.native import kernel
from navkit.scheduler.lock import MapLock


@kernel(public=True)
def adopt_lock(backend: Backend, lock: MapLock) -> None:
    """Call it on a new backend, before anything else has read its own lock."""
    backend.lock = lock
