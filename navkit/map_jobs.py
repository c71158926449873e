"""Builds a map on a thread of its own, so that a loading screen can go on drawing."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from navkit.errors import CancelledError, InputError, NavkitError
from navkit.geometry.scalars import as_flag
from navkit.map.map import Map
from navkit.map.prepare import PrepareRequest
from navkit.scheduler.budget import Budget
from navkit.scheduler.lock import SECONDS_PER_WAIT
from navkit.scheduler.progress import job_progress

Kind = TypeVar("Kind", bound=Map)

WORK_PER_SLICE = 5000  # small, because other threads can run only between slices
BUILDING_SHARE = 0.1  # the share of `progress` that building counts as, if the map is prepared too


class MapJob(Generic[Kind]):
    """A map that is being built on another thread. It comes from `request_map`.

    Unlike a `Job`, it needs no world and no ticks.
    """

    def __init__(self, make: Callable[[], Kind], prepares: bool) -> None:
        self.progress = 0.0
        """The share of the work that is done, from 0 to 1. Of the builds, only a bake moves it."""
        self._map: Kind
        self._error: BaseException | None = None
        self._ended, self._ending = threading.Event(), threading.Lock()
        self._process = os.getpid()
        threading.Thread(
            target=self._run, args=(make, prepares), name="navkit", daemon=True
        ).start()

    @property
    def done(self) -> bool:
        """Whether it has finished, failed or been cancelled. In the child of a fork, it fails."""
        return self._ended.is_set() or self._process != os.getpid()

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` ended it."""
        return isinstance(self._error, CancelledError)

    def result(self) -> Kind:
        """Return the map, and wait for it if need be.

        Raises:
            CancelledError: If the job was cancelled.
            Exception: Whatever making the map raised.
        """
        while not self.done:
            self._ended.wait(SECONDS_PER_WAIT)
        if not self._ended.is_set():
            raise NavkitError("the process forked before this map was made; request it again")
        if self._error is not None:
            raise self._error
        return self._map

    def cancel(self) -> bool:
        """Give up the job. Baking and preparing stop; any other build runs on, and is dropped.

        Returns:
            Whether the job was unfinished.
        """
        return self._end(CancelledError("this job was cancelled, and has no result"))

    def _run(self, make: Callable[[], Kind], prepares: bool) -> None:
        job_progress.set(functools.partial(self._note_building, BUILDING_SHARE if prepares else 1))
        try:
            map = make()
            if not isinstance(map, Map):
                raise InputError(f"make must return a NavMesh or a Grid, not {type(map).__name__}")
            work = PrepareRequest(map)
            while prepares and not (self.done or work.run(Budget(WORK_PER_SLICE))):
                self.progress = BUILDING_SHARE + (1 - BUILDING_SHARE) * work.progress
        except BaseException as error:
            self._end(error)
        else:
            if not self.done:
                self._map, self.progress = map, 1.0
                self._end(None)

    def _note_building(self, weight: float, share: float) -> None:
        if self.done:
            raise CancelledError  # only to stop the bake: the job has its error already
        self.progress = max(self.progress, weight * share)

    def _end(self, error: BaseException | None) -> bool:
        with self._ending:
            if self.done:
                return False
            self._error = error
            self._ended.set()
            return True


def request_map(
    make: Callable[..., Kind], *args: Any, prepare: bool = False, **options: Any
) -> MapJob[Kind]:
    """Start to build a map on another thread, and return at once.

    Leave the arguments unchanged until the job is done. Some steps of a build hold Python's global
    lock, so a few frames can still be late.

    Args:
        make: Any function that returns a map, such as `NavMesh.load` or `Grid`.
        *args: Passed to `make`.
        prepare: Whether to call the map's `prepare` too. False by default.
        **options: Passed to `make`.

    Returns:
        A job whose `result()` is the map.

    Raises:
        InputError: If `make` cannot be called. Errors from `make` come from the job's `result()`.

    Examples:
        >>> job = navkit.request_map(navkit.NavMesh.from_polygons, navkit.rect(0, 0, 30, 10))
        >>> job.result().area
        300.0
    """
    if not callable(make):
        raise InputError(f"make must be a function such as NavMesh.load, not {type(make).__name__}")
    return MapJob(lambda: make(*args, **options), as_flag(prepare, "prepare"))
