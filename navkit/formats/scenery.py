"""Gathers the triangles of a game's scenery, from files, arrays, trimesh and Panda3D."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from navkit.errors import InputError
from navkit.formats.level import Names, Surface
from navkit.formats.reading import MODELS, File, read_level
from navkit.geometry.arguments import (
    FloatArray,
    IntArray,
    PointsLike,
    UpAxis,
    as_faces,
    as_floats,
    as_path,
    as_points,
)
from navkit.geometry.axes import UP_AXES, height_last
from navkit.geometry.soup.indexed import IndexedTriangles, joined

MAX_NESTING = 16


class TrimeshLike(Protocol):
    """A `trimesh.Trimesh` or a `trimesh.Scene`."""

    @property
    def triangles(self) -> Any: ...


class NodePathLike(Protocol):
    """A Panda3D `NodePath`, such as an Ursina `Entity`."""

    def get_net_transform(self) -> Any: ...


Scenery: TypeAlias = (
    File
    | tuple[PointsLike, Iterable[Iterable[int]]]
    | TrimeshLike
    | NodePathLike
    | Sequence["Scenery"]
)
"""An OBJ or glTF file, `(vertices, faces)`, a trimesh object, a `NodePath`, or a list of those."""


def read_scenery(scenery: Scenery, up: UpAxis) -> IndexedTriangles:
    """The welded triangles, with the height last. Faces wound anticlockwise outside stay so."""
    pieces = list(_pieces(scenery, up, 0))
    if not any(len(piece.faces) for piece in pieces):
        raise InputError("the scenery is empty: give it some triangles")
    return joined(pieces).welded()


def _pieces(scenery: Any, up: UpAxis, depth: int) -> Iterator[IndexedTriangles]:
    if isinstance(scenery, str | os.PathLike):
        yield _indexed(*read_model(scenery, up), up)
    elif hasattr(scenery, "get_net_transform"):
        for vertices, faces in _geoms_under(scenery):
            yield _indexed(vertices, faces, up)
    elif hasattr(type(scenery), "triangles"):
        vertices = np.empty((0, 3)) if scenery.is_empty else np.reshape(scenery.triangles, (-1, 3))
        yield _indexed(vertices, np.arange(len(vertices)).reshape(-1, 3), up)
    elif _is_vertices_and_faces(scenery):
        yield _indexed(scenery[0], scenery[1], up)
    elif isinstance(scenery, list | tuple) and depth < MAX_NESTING:
        for part in scenery:
            yield from _pieces(part, up, depth + 1)
    else:
        raise InputError(
            "scenery must be an OBJ or glTF file, (vertices, faces), a trimesh object, a Panda3D "
            f"NodePath or a list of those, not {type(scenery).__name__}"
        )


def _is_vertices_and_faces(scenery: Any) -> bool:
    """Whether it is a pair whose first member holds points, and not more scenery."""
    if not isinstance(scenery, list | tuple) or len(scenery) != 2:
        return False
    first = scenery[0]
    if not isinstance(first, list | tuple):
        return isinstance(first, np.ndarray | Iterator)
    try:
        return isinstance(first[0][0], int | float | np.number)
    except (TypeError, LookupError):
        return False


def _indexed(vertices: Any, faces: Any, up: UpAxis) -> IndexedTriangles:
    points = height_last(as_points(vertices, "vertices", up=UP_AXES[up]), UP_AXES[up])
    if isinstance(faces, list | tuple | np.ndarray) and len(faces) == 0:
        return IndexedTriangles.of_corners(np.empty((0, 3, 3)))
    corners = as_faces(faces, len(points)).astype(np.int32)
    return IndexedTriangles(points, corners[:, ::-1] if up == "y" else corners)


def read_model(
    file: File, up: UpAxis, names: Names | None = None, scale: float = 1
) -> tuple[FloatArray, IntArray]:
    """The vertices and faces of an OBJ or glTF file, or of its named parts, in the game's axes."""
    if as_path(file).suffix.lower() not in MODELS:
        raise InputError(f"{file}: a file of scenery must be one of {', '.join(MODELS)}")
    surface = read_level(file, up=up, walkable=names, scale=scale).ground
    assert isinstance(surface, Surface)
    vertices = height_last(surface.corners, UP_AXES[up]).reshape(-1, 3)
    return vertices, np.arange(len(vertices)).reshape(-1, 3)


def _geoms_under(root: Any) -> Iterator[tuple[FloatArray, Any]]:
    """The vertices and faces of each `Geom` at or under a node, where the scene shows it."""
    from panda3d.core import GeomPrimitive, GeomVertexFormat

    if root.is_empty():
        return
    waiting = [root]
    while waiting:
        path = waiting.pop()
        waiting += reversed(list(path.get_children()))
        if not path.node().is_geom_node():
            continue
        x, y, z, origin = np.array(path.get_net_transform().get_mat(), np.float64)[:, :3]
        for geom in path.node().get_geoms():
            if geom.get_primitive_type() != GeomPrimitive.PT_polygons:
                continue
            array = geom.get_vertex_data().convert_to(GeomVertexFormat.get_v3()).get_array(0)
            numbers = np.frombuffer(array.get_handle().get_data(), np.float32)
            local = as_floats(numbers, f"the vertices of {path}").reshape(-1, 3, 1)
            vertices = local[:, 0] * x + local[:, 1] * y + local[:, 2] * z + origin
            for primitive in geom.get_primitives():
                yield vertices, np.reshape(primitive.decompose().get_vertex_list(), (-1, 3))
