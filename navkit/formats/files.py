"""Opens a file as bytes, text or JSON, with errors that name the file and what is wrong."""

import contextlib
import json
import pathlib
import stat
from collections.abc import Iterator
from typing import Any, TypeAlias

from navkit.errors import FormatError, InputError, UnreadableFileError

Json: TypeAlias = dict[str, Any]
"""A JSON object. Nothing is known of its values until they are used."""

MAX_FILE_BYTES = 1 << 29


@contextlib.contextmanager
def blaming(name: object) -> Iterator[None]:
    """Put `name`, a file or a part of one, in front of the message of an error raised inside."""
    try:
        yield
    except (FormatError, InputError) as error:
        raise FormatError(f"{name}: {error}") from None


@contextlib.contextmanager
def _opening(path: pathlib.Path) -> Iterator[None]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise FormatError("it is a folder or a device, not a file")
        if status.st_size > MAX_FILE_BYTES:
            raise FormatError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        if status.st_size == 0:
            raise FormatError("it is empty")
        yield
    except OSError as error:
        raise UnreadableFileError(error.errno, error.strerror, str(path)) from None


def read_bytes(path: pathlib.Path) -> bytes:
    """The whole file, which must be an ordinary one, neither empty nor over the size limit."""
    with _opening(path):
        return path.read_bytes()


def read_text(path: pathlib.Path, errors: str = "strict") -> str:
    """The whole file as UTF-8, with any line ends. `errors` is as for `open`."""
    try:
        with _opening(path):
            text = path.read_text(encoding="utf-8-sig", errors=errors)
    except UnicodeDecodeError:
        raise FormatError("it is not UTF-8 text; save it again as UTF-8") from None
    if not text or text.isspace():
        raise FormatError("it is empty")
    return text


def _read_number(text: str) -> float:
    """Some writers give every number a decimal point, even a count or an index."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 1 << 32 else number


def parse_json(text: str | bytes) -> Json:
    """The object that the text holds. A whole number is an `int`, even if written as `2.0`."""
    try:
        content = json.loads(text, parse_float=_read_number)
    except ValueError as error:
        raise FormatError(f"it is cut off, or not JSON: {error}") from None
    if not isinstance(content, dict):
        raise FormatError("it is JSON, but not an object in curly brackets")
    return content
