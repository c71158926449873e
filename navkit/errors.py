"""The exceptions navkit raises.

Optional parts of navkit, which need packages that it does not install by default.
"""

import contextlib
from collections.abc import Iterator


class NavkitError(Exception):
    """Base of every error that navkit raises."""


class InputError(NavkitError, ValueError):
    """An argument is wrong. Nothing was changed."""


class FormatError(NavkitError, ValueError):
    """A file cannot be read as a level."""


class UnreadableFileError(NavkitError, OSError):
    """The system would not open or write a file: it is missing, say, or not permitted."""


class CancelledError(NavkitError):
    """The result of a cancelled job was asked for."""


class MissingExtraError(NavkitError, ImportError):
    """An optional package is not installed."""


@contextlib.contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Goes round the import of a package that `extra` installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{purpose} needs {error.name}: pip install "navkit[{extra}]"', name=error.name
        ) from None
