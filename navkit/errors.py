"""The exceptions that navkit raises. Each is a `NavkitError`."""

import contextlib
from collections.abc import Iterator


class NavkitError(Exception):
    """The base of every error that navkit raises."""


class InputError(NavkitError, ValueError):
    """An argument is wrong. The message names it, and the call has changed nothing.

    It is also a `ValueError`.
    """


class FormatError(NavkitError, ValueError):
    """A level file, saved map or snapshot cannot be read. The message says why.

    It is also a `ValueError`.
    """


class UnreadableFileError(NavkitError, OSError):
    """The system would not open or write a file: it is missing, say, or not permitted."""


class CancelledError(NavkitError):
    """`result()` was called on a job that had been cancelled."""


class MissingExtraError(NavkitError, ImportError):
    """An optional package is not installed."""


@contextlib.contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the import of an optional package, so that its absence says which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{purpose} needs {error.name}: pip install "navkit[{extra}]"', name=error.name
        ) from None
