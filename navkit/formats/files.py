"""A level file as bytes, text or JSON."""

import contextlib
import json
import pathlib
import stat
from collections.abc import Iterator
from typing import Any

from navkit.errors import FormatError, InputError, UnreadableFileError

LARGEST_FILE = 1 << 29


@contextlib.contextmanager
def blaming(name: object) -> Iterator[None]:
    """Say in which file, or which part of one, a fault lies."""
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
        if status.st_size > LARGEST_FILE:
            raise FormatError(f"it is larger than the limit of {LARGEST_FILE >> 20} MiB")
        if status.st_size == 0:
            raise FormatError("it is empty")
        yield
    except OSError as error:
        raise UnreadableFileError(error.errno, error.strerror, str(path)) from None


def read_bytes(path: pathlib.Path) -> bytes:
    with _opening(path):
        return path.read_bytes()


def read_text(path: pathlib.Path) -> str:
    try:
        with _opening(path):
            text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FormatError("it is not UTF-8 text; save it again as UTF-8") from None
    if not text or text.isspace():
        raise FormatError("it is empty")
    return text


def _read_number(text: str) -> float:
    """Some writers give every number a decimal point, even a count or an index."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 1 << 32 else number


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text, parse_float=_read_number)
    except ValueError as error:
        raise FormatError(f"it is cut off, or not JSON: {error}") from None
