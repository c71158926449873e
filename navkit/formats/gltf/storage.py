"""How a glTF file stores things: its JSON, its binary buffers, and the accessors into them."""

import base64
import pathlib
import struct
import urllib.parse

import numpy as np
from numpy.typing import NDArray

from navkit.errors import FormatError
from navkit.formats.files import Json, blaming, parse_json, read_bytes, read_text
from navkit.geometry.arguments import FloatArray, IntArray

MAX_POINTS = 12_000_000

GLB_HEADER = struct.Struct("<4sII")  # the word "glTF", the version, and the length of the file
CHUNK_HEADER = struct.Struct("<I4s")  # the length and the kind of a chunk
COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}

INSTANCING = "EXT_mesh_gpu_instancing"
GEOMETRY_EXTENSIONS = ("KHR_mesh_quantization", INSTANCING)
COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")
# Extensions whose names start like these change how a scene looks, and move no triangle.
APPEARANCE_EXTENSIONS = (
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "MSFT_texture_",
    "KHR_lights_",
    "EXT_lights_",
    "KHR_techniques_webgl",
    "KHR_node_visibility",
)


class GltfFile:
    """A glTF file's JSON, and its arrays. A buffer is read only when an array in it is needed."""

    def __init__(self, path: pathlib.Path) -> None:
        self._folder = path.parent
        self._buffers: dict[str | None, memoryview] = {}  # by URI; the one inside a GLB has none
        self._arrays: dict[tuple[int, str], FloatArray] = {}
        self._numbers_read = 0
        if path.suffix.lower() == ".glb":
            chunks = _glb_chunks(read_bytes(path))
            self.content = parse_json(bytes(chunks[b"JSON"]).rstrip(b"\0"))
            self._buffers[None] = chunks.get(b"BIN\0", memoryview(b""))
        else:
            self.content = parse_json(read_text(path))
        _check_understood(self.content)

    def entry(self, kind: str, index: int) -> Json:
        """An item of one of the file's lists, such as "meshes"."""
        entries: list[Json] = self.content.get(kind, [])
        if type(index) is not int or not 0 <= index < len(entries):
            raise FormatError(f"it refers to {kind}[{index!r}], and has {len(entries)} {kind}")
        return entries[index]

    def array(self, index: int, kind: str) -> FloatArray:
        """An accessor's elements, one to a row. `kind` is the type it must have, such as "VEC3"."""
        if (index, kind) not in self._arrays:
            accessor = self.entry("accessors", index)
            with blaming(f"accessor {index}"):
                self._arrays[index, kind] = self._read_accessor(accessor, kind)
        return self._arrays[index, kind]

    def indexes(self, index: int, kind: str, count: int) -> IntArray:
        """An accessor's elements as indexes into a list of `count` things."""
        with blaming(f"accessor {index}"):
            return _as_indexes(self.array(index, kind), count)

    def _read_accessor(self, accessor: Json, kind: str) -> FloatArray:
        if accessor["type"] != kind:
            raise FormatError(f"it holds {accessor['type']!r}, where {kind} is needed")
        shape = _size(accessor, "count"), WIDTHS[kind]
        self._numbers_read += shape[0] * shape[1]
        if self._numbers_read > 3 * MAX_POINTS:
            raise FormatError(f"the file claims over the limit of {MAX_POINTS:,} points")
        component = np.dtype(COMPONENT_TYPES[accessor["componentType"]])
        values = np.zeros(shape)
        if "bufferView" in accessor:
            values[:] = self._stored(accessor, shape, component)
        if sparse := accessor.get("sparse"):  # it lists the rows that differ from those above
            count, where = _size(sparse, "count"), sparse["indices"]
            rows = self._stored(
                where, (count, 1), np.dtype(COMPONENT_TYPES[where["componentType"]])
            )
            changes = self._stored(sparse["values"], (count, shape[1]), component)
            self._numbers_read += changes.size
            values[_as_indexes(rows[:, 0].astype(np.float64), shape[0])] = changes
        if accessor.get("normalized") and component.kind != "f":
            return np.maximum(values / np.iinfo(component.name).max, -1)
        return values

    def _stored(
        self, place: Json, shape: tuple[int, int], component: np.dtype[np.generic]
    ) -> NDArray[np.generic]:
        """The rows at a `bufferView` and `byteOffset`, where other data may lie between them."""
        view = self.entry("bufferViews", place["bufferView"])
        start, length = _size(view, "byteOffset", 0), _size(view, "byteLength")
        data = self._buffer(view["buffer"])[start : start + length]
        if len(data) < length:
            raise FormatError("its buffer is cut off")
        offset, row_bytes = _size(place, "byteOffset", 0), shape[1] * component.itemsize
        stride = _size(view, "byteStride", 0) or row_bytes
        if stride < row_bytes or offset + (shape[0] - 1) * stride + row_bytes > length:
            raise FormatError(f"its {shape[0]:,} elements do not fit in their buffer view")
        return np.ndarray(shape, component, data, offset, (stride, component.itemsize))

    def _buffer(self, index: int) -> memoryview:
        uri = self.entry("buffers", index).get("uri")
        if uri not in self._buffers:
            if uri is None:
                raise FormatError(f"buffer {index} has no uri, and this is not a GLB file")
            self._buffers[uri] = memoryview(self._read_uri(uri))
        return self._buffers[uri]

    def _read_uri(self, uri: str) -> bytes:
        if uri[:5].lower() == "data:":
            return base64.b64decode(uri.partition(",")[2])
        with blaming(uri):
            if "://" in uri:
                raise FormatError("navkit reads buffers from files only; export it as .glb")
            return read_bytes(self._folder / urllib.parse.unquote(uri))


def _size(item: Json, key: str, default: int | None = None) -> int:
    size = item.get(key, default)
    if type(size) is not int or size < 0:
        raise FormatError(f"its {key} is {size!r}, and must be a whole number from 0 up")
    return size


def _as_indexes(values: FloatArray, count: int) -> IntArray:
    indexes = values.astype(np.intp)
    is_wrong = (indexes != values) | (indexes < 0) | (indexes >= count)
    if is_wrong.any():
        raise FormatError(f"it has the index {values[is_wrong][0]:g}, in a list of {count:,}")
    return indexes


def _glb_chunks(content: bytes) -> dict[bytes, memoryview]:
    """The first two chunks by kind: the JSON, and the buffer if there is one."""
    if len(content) < GLB_HEADER.size or not content.startswith(b"glTF"):
        raise FormatError("it does not start as a GLB file does")
    _, version, length = GLB_HEADER.unpack_from(content)
    if version != 2:
        raise FormatError(f"it is glTF {version}; export it as glTF 2")
    if length > len(content):
        raise FormatError(f"it is cut off, at {len(content):,} of {length:,} bytes")
    chunks, rest = {}, memoryview(content)[GLB_HEADER.size :]
    for _ in range(2):
        if len(rest) >= CHUNK_HEADER.size:
            size, kind = CHUNK_HEADER.unpack_from(rest)
            chunks[kind], rest = rest[CHUNK_HEADER.size :][:size], rest[CHUNK_HEADER.size + size :]
    return chunks


def _check_understood(content: Json) -> None:
    """A file lists the extensions without which it would be misread."""
    asset = content.get("asset", {})
    version = str(asset.get("version", "2.0"))
    if version.partition(".")[0] != "2" or str(asset.get("minVersion", "2.0")) not in ("2", "2.0"):
        raise FormatError(f"it is glTF {version}; export it as glTF 2.0")
    for name in content.get("extensionsRequired", []):
        if name in COMPRESSIONS:
            raise FormatError(f"it is compressed with {name}; export it without compression")
        if name not in GEOMETRY_EXTENSIONS and not name.startswith(APPEARANCE_EXTENSIONS):
            raise FormatError(
                f"it requires the extension {name}, which navkit does not read; export it without"
            )
