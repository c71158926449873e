"""Decodes the tiles of a Tiled layer: a list, CSV, or Base64 with or without compression."""

import base64
import binascii
import zlib

import numpy as np
from numpy.typing import NDArray

from navkit.errors import FormatError, needing
from navkit.formats.files import Json
from navkit.formats.level import check_cells

ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


def blocks_of(layer: Json) -> list[Json]:
    """The chunks of an infinite map's layer, or else the layer itself."""
    if "chunks" in layer or len(layer.get("data", "")) == 0:
        return list(layer.get("chunks", []))
    return [layer | {"x": 0, "y": 0}]


def size_of(block: Json) -> tuple[int, int]:
    """The rows and columns that a block claims, which must be within the limit."""
    rows, columns = int(block["height"]), int(block["width"])
    check_cells(columns, rows)
    return rows, columns


def decode(layer: Json, block: Json) -> NDArray[np.uint32]:
    """Each cell's tile number with its flip bits, as [row, column]."""
    (rows, columns), data = size_of(block), block["data"]
    if isinstance(data, list):
        numbers = np.array(data, np.uint32)
    elif layer.get("encoding") == "csv":
        numbers = np.array(data.split(","), np.uint32)
    elif layer.get("encoding") == "base64":
        packed = _unpack(data, layer.get("compression"), 4 * rows * columns)
        numbers = np.frombuffer(packed, "<u4", len(packed) // 4)
    else:
        raise FormatError(f"its encoding {layer.get('encoding')!r} is not csv or base64")
    if numbers.size != rows * columns:
        count = "too many" if numbers.size > rows * columns else f"{numbers.size:,}"
        raise FormatError(f"it has {count} tiles for {columns} by {rows} cells")
    return numbers.reshape(rows, columns)


def _unpack(text: str, compression: str | None, size: int) -> bytes:
    """Stops one tile past the size that was claimed, whatever the data would grow to."""
    try:
        packed = base64.b64decode(text)
        if compression in ("zlib", "gzip"):
            stream = zlib.decompressobj(ZLIB_OR_GZIP)
            return stream.decompress(packed, size + 4)
    except (binascii.Error, zlib.error) as error:
        raise FormatError(f"its tiles are damaged: {error}") from None
    if compression == "zstd":
        with needing("zstd", "a layer compressed with Zstandard"):
            import zstandard
        try:
            return zstandard.ZstdDecompressor().stream_reader(packed).read(size + 4)
        except zstandard.ZstdError as error:
            raise FormatError(f"its tiles are damaged: {error}") from None
    if compression:
        raise FormatError(f"its compression {compression!r} is not gzip, zlib or zstd")
    return packed
