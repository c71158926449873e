"""Triangles in space, from OBJ and glTF files."""

import io
import json
import pathlib
import struct
import urllib.parse
from typing import Any

import numpy as np

from navkit.errors import FormatError, needing
from navkit.formats.files import blaming, parse_json, read_bytes, read_text
from navkit.formats.movingai import split_face
from navkit.geometry.arguments import FloatArray, IntArray, as_floats

MAX_VERTICES = 12_000_000
# The magic word, the version, the file's length, and the length and the name of the JSON chunk.
GLB_HEADER = struct.Struct("<4sIII4s")
COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")


def read_obj(text: str) -> tuple[FloatArray, IntArray]:
    """Not by trimesh, which splits each face as a fan, and so fills in the concave ones."""
    points: list[tuple[float, float, float]] = []
    faces: list[list[int]] = []
    for number, line in enumerate(text.replace("\\\n", " ").split("\n"), 1):
        kind, *words = line.partition("#")[0].lower().split() or [""]
        try:
            if kind == "v":
                points.append((float(words[0]), float(words[1]), float(words[2])))
            elif kind == "f":
                corners = [int(word.partition("/")[0]) for word in words]
                faces.append([c + len(points) if c < 0 else c - 1 for c in corners])
                if len(corners) < 3 or min(faces[-1]) < 0:
                    raise ValueError
        except (ValueError, IndexError):
            what = "vertex" if kind == "v" else "face"
            raise FormatError(f"line {number} is not a whole {what}: {line[:60]!r}") from None
    if not faces:
        raise FormatError("it has no faces")
    if (last := max(map(max, faces))) >= len(points):
        raise FormatError(f"a face names vertex {last + 1}, of {len(points)} vertices")
    vertices = as_floats(points, "vertices")
    triangles = [c for face in faces for c in (face if len(face) == 3 else _split(vertices, face))]
    return vertices, np.array(triangles, np.intp).reshape(-1, 3)


def _split(vertices: FloatArray, face: list[int]) -> list[int]:
    """As seen along the axis that it faces most."""
    corners = vertices[face] - vertices[face[0]]
    products = corners[:-1].T @ corners[1:]
    normal = (products - products.T)[(1, 2, 0), (2, 0, 1)]
    flat = np.delete(corners, np.abs(normal).argmax(), axis=1)
    return [face[corner] for corner in split_face(flat, list(range(len(face))))]


def read_gltf(path: pathlib.Path) -> tuple[FloatArray, IntArray]:
    with needing("gltf", "reading glTF"):
        import trimesh

    is_binary = path.suffix.lower() == ".glb"
    text, chunks = _split_glb(read_bytes(path)) if is_binary else (read_text(path), b"")
    header = parse_json(text)
    _check_header(header)
    content = json.dumps(header).encode()  # trimesh takes no 2.0 for an index
    content = _join_glb(content, chunks) if is_binary else content
    uris = {buffer.get("uri", "data:") for buffer in header.get("buffers", [])}
    buffers = {}
    for uri in sorted(uri for uri in uris if not uri.startswith("data:")):
        with blaming(uri):
            buffers[uri] = read_bytes(path.parent / urllib.parse.unquote(uri))
    try:
        scene = trimesh.load_scene(
            io.BytesIO(content), path.suffix.lower()[1:], resolver=buffers, skip_materials=True
        )
        mesh = scene.to_mesh()
    except Exception as error:  # trimesh has no error class, and fails in many ways
        raise FormatError(f"it is cut off or damaged: {error!r}") from error
    vertices, faces = as_floats(mesh.vertices, "vertices"), np.asarray(mesh.faces, np.intp)
    if len(faces) == 0:
        raise FormatError("its scene has no triangles")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise FormatError(f"a face names vertex {faces.max()}, of {len(vertices)} vertices")
    return vertices, faces


def _split_glb(content: bytes) -> tuple[bytes, bytes]:
    """Its JSON, and the chunks after that."""
    if len(content) < GLB_HEADER.size or not content.startswith(b"glTF"):
        raise FormatError("it does not start as a GLB file does")
    _, version, _, length, _ = GLB_HEADER.unpack_from(content)
    if version != 2:
        raise FormatError(f"it is glTF {version}; export it as glTF 2")
    return content[GLB_HEADER.size :][:length], content[GLB_HEADER.size + length :]


def _join_glb(text: bytes, chunks: bytes) -> bytes:
    text += b" " * (-len(text) % 4)
    length = GLB_HEADER.size + len(text) + len(chunks)
    return GLB_HEADER.pack(b"glTF", 2, length, len(text), b"JSON") + text + chunks


def _check_header(header: dict[str, Any]) -> None:
    for name in header.get("extensionsRequired", []):
        if name in COMPRESSIONS:
            raise FormatError(f"it is compressed with {name}; export it without compression")
    accessors = header.get("accessors", [])
    if any("sparse" in accessor for accessor in accessors):
        raise FormatError("it has sparse accessors; export it without shape keys")
    sizes = [
        sum(
            accessors[index]["count"]
            for part in mesh["primitives"]
            for index in (part["attributes"]["POSITION"], part.get("indices"))
            if index is not None
        )
        for mesh in header.get("meshes", [])
    ]
    placed = sum(sizes[node["mesh"]] for node in header.get("nodes", []) if "mesh" in node)
    claimed = max(placed, sum(sizes), sum(abs(accessor["count"]) for accessor in accessors))
    if claimed > MAX_VERTICES:
        raise FormatError(f"it claims {claimed:,} points; the limit is {MAX_VERTICES:,}")
