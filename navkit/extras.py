"""Optional parts of navkit, which need packages that it does not install by default."""

import contextlib
from collections.abc import Iterator

from navkit.errors import NavkitError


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
