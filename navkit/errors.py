"""The exceptions navkit raises."""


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
