"""A level file as text."""

import pathlib

from navkit.errors import FormatError, UnreadableFileError

LARGEST_FILE = 1 << 29


def read_text(path: pathlib.Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1) if path.stat().st_size <= LARGEST_FILE else None
    except UnicodeDecodeError:
        raise FormatError("it is not UTF-8 text; save it again as UTF-8") from None
    except OSError as error:
        raise UnreadableFileError(error.errno, error.strerror, str(path)) from None
    if text is None or len(text) > LARGEST_FILE:
        raise FormatError(f"it is larger than the limit of {LARGEST_FILE >> 20} MiB")
    if not text or text.isspace():
        raise FormatError("it is empty")
    return text
