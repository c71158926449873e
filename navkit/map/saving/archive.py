"""The container of saved maps and worlds: JSON and plain arrays, with a version and checksums.

| Bytes | |
|---|---|
| 8 | `MAGIC` |
| 4, 8, 4 | The format's version, the length of the whole, and that of the JSON |
| 4, 4 | The CRC-32 of all after this header, and that of the header up to here |
| the rest | The JSON, then the arrays, which it describes by type, shape and offset |

Numbers are little-endian. Every later version keeps this header.
"""

import contextlib
import json
import math
import os
import pathlib
import secrets
import struct
import zlib
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from navkit.errors import FormatError, InputError, UnreadableFileError
from navkit.geometry.arguments import IntArray
from navkit.map.saving.renames import with_present_keys

# What an archive holds: JSON's values, and NumPy arrays of the `ARRAY_TYPES`. A document that has
# been read may hold anything anywhere, so whoever takes a value from it checks that value.
Value: TypeAlias = Any
Document: TypeAlias = dict[str, Value]
Records: TypeAlias = NDArray[np.void]  # an array of structs

MAGIC = b"\x89NAVKIT\n"
# Raise this when a document changes its shape, and keep reading the old one.
FORMAT_VERSION = 3
# Raise this when a map's saved tables change, or anything of a world that is marked `planned`.
# Those of other versions are then left unread, and worked out again from the rest.
TABLES_VERSION = 4
HEADER, HEADER_CHECK = struct.Struct("<8sIQII"), struct.Struct("<I")
BODY_START = HEADER.size + HEADER_CHECK.size
ARRAY_TYPES = ("<f8", "<f4", "<i8", "<i4", "|u1", "|b1")
_TYPE_NAMES = {np.dtype(name): name for name in ARRAY_TYPES}  # `dtype.str` is slow
MAX_WRONG_MAGIC = 2  # bytes, in a file that is still taken for a damaged one of ours


def pack(document: Document) -> bytes:
    arrays: list[Value] = []
    length = 0

    def describe(array: object) -> Document:
        nonlocal length
        if not isinstance(array, np.ndarray) or array.dtype not in _TYPE_NAMES:
            raise TypeError(f"an archive cannot hold {array!r}")
        arrays.append(np.ascontiguousarray(array))
        length += array.nbytes
        return {"$array": [_TYPE_NAMES[array.dtype], array.shape, length - array.nbytes]}

    encoder = json.JSONEncoder(default=describe, separators=(",", ":"), check_circular=False)
    text = encoder.encode(document).encode()
    body = b"".join([text, *arrays])
    header = HEADER.pack(MAGIC, FORMAT_VERSION, BODY_START + len(body), len(text), zlib.crc32(body))
    return b"".join([header, HEADER_CHECK.pack(zlib.crc32(header)), body])


def is_archive(start: bytes) -> bool:
    """Whether a file that starts so is one of ours, even if it is cut off or slightly damaged."""
    wrong = sum(byte != wanted for byte, wanted in zip(start, MAGIC, strict=False))
    return len(start) > 0 and wrong <= (MAX_WRONG_MAGIC if len(start) >= len(MAGIC) else 0)


def unpack(data: bytes, content: str) -> Document:
    """The archive's document. `content` is what it must be of: a "map" or a "world"."""
    version, text_length = _check(data)
    arrays = memoryview(data)[BODY_START + text_length :]

    def revive(entry: Document) -> Value:
        if "$array" not in entry:
            return with_present_keys(entry) if version == 1 else entry
        kind, shape, offset = entry["$array"]
        require(kind in ARRAY_TYPES and min(offset, *shape) >= 0, "an array's type or shape")
        return np.frombuffer(arrays, kind, math.prod(shape), offset).reshape(shape).copy()

    with trusting_nothing():
        document: Document = json.loads(
            data[BODY_START : BODY_START + text_length], object_hook=revive
        )
        if document["content"] != content:
            call = "World.restore" if document["content"] == "world" else "a map's load"
            raise FormatError(f"it holds a {document['content']}, not a {content}; use {call}")
    return document


def _check(data: bytes) -> tuple[int, int]:
    """Returns the version of the format, and the length of the JSON."""
    if not is_archive(data[: len(MAGIC)]):
        raise FormatError("it was not saved by navkit" if data else "it is empty")
    if len(data) < BODY_START:
        raise FormatError(f"it is cut off after {len(data)} bytes")
    _, version, length, text_length, checksum = HEADER.unpack_from(data)
    if HEADER_CHECK.unpack_from(data, HEADER.size)[0] != zlib.crc32(data[: HEADER.size]):
        raise FormatError("it has been altered: its header does not match its checksum")
    if version > FORMAT_VERSION:
        raise FormatError(
            f"it is from a newer navkit: its format is version {version}, "
            f"and this release reads up to {FORMAT_VERSION}"
        )
    if len(data) < length:
        raise FormatError(f"it is cut off after {len(data):,} of {length:,} bytes")
    if len(data) > length or zlib.crc32(memoryview(data)[BODY_START:]) != checksum:
        raise FormatError("it has been altered: its content does not match its checksum")
    return version, text_length


def has_usable_tables(document: Document) -> bool:
    return bool(document["tables_version"] == TABLES_VERSION)


def require(condition: object, what: str) -> None:
    if not condition:
        raise FormatError(f"it is damaged: {what} is not sound")


@contextlib.contextmanager
def trusting_nothing() -> Iterator[None]:
    """Turns whatever goes wrong in reading a document into a `FormatError`.

    A checksum catches accidents, but it can be right for content that is wrong.
    """
    try:
        with np.errstate(all="ignore"):
            yield
    except FormatError:
        raise
    except KeyError as error:
        raise FormatError(f"it is damaged: {error} is missing or unknown") from None
    except (
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        shapely.errors.ShapelyError,
    ) as error:
        raise FormatError(f"it is damaged: {error}") from error


def whole(value: object, least: int, most: int, what: str) -> int:
    require(type(value) is int and least <= value <= most, what)
    return value  # type: ignore[return-value]


def indexes(array: Value, least: int, stop: int, what: str, count: int | None = None) -> IntArray:
    """Check that a flat array has 32-bit numbers from `least` up to `stop`, and `count` of them."""
    require(array.dtype == np.int32 and array.ndim == 1 and count in (None, len(array)), what)
    require(len(array) == 0 or (least <= array.min() and array.max() < stop), what)
    return np.asarray(array)


def columns_of(table: Records, prefix: str = "") -> Document:
    """A view of each field of the records, under a name such as "position.x"."""
    if table.dtype.names is None:
        return {prefix[:-1]: table}
    return {
        name: column
        for field in table.dtype.names
        for name, column in columns_of(table[field], f"{prefix}{field}.").items()
    }


def fill_columns(table: Records, columns: Document) -> Records:
    """The reverse of `columns_of`. A column that is missing is an error."""
    for name, column in columns_of(table).items():
        require(columns[name].shape == column.shape, f"the column {name}")
        column[:] = columns[name]
    return table


def write_atomically(path: pathlib.Path, data: bytes) -> None:
    """Whatever goes wrong, the file is either all old or all new."""
    path = pathlib.Path(os.path.realpath(path))
    if path.exists() and not path.is_file():
        raise InputError(f"file must name a file, and {path} is a folder or a device")
    draft = path.with_name(f".navkit-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        os.replace(draft, path)
    except OSError as error:
        raise UnreadableFileError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
