"""Lets a long build tell its caller how far it has got, and the `MapJob` that runs it too."""

from collections.abc import Callable
from contextvars import ContextVar

from navkit.errors import InputError

Progress = Callable[[float], object]
"""A function that is called now and then with the share of the work that is done, from 0 to 1."""

job_progress: ContextVar[Progress | None] = ContextVar("job_progress", default=None)


def check_progress(progress: Progress | None) -> None:
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function that takes a number, not {progress!r}")


def as_progress(progress: Progress | None) -> Progress:
    """Check a `progress` argument. The result tells it, and the job that this thread runs."""
    check_progress(progress)
    listeners = [listener for listener in (job_progress.get(), progress) if listener is not None]

    def tell(share: float) -> None:
        for listener in listeners:
            listener(share)

    return tell
