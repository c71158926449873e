"""The grid maps (`.map`) and the meshes (`.mesh`) of the Moving AI pathfinding benchmarks."""

import re

import numpy as np

from navkit.errors import FormatError
from navkit.formats.triangulation import triangulate
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray, as_points

# Swamp can be entered from land. Water cannot, so it blocks like trees and the void.
FREE_CELLS = ".GS"
BLOCKED_CELLS = "@OTW"


def read_map(text: str) -> BoolArray:
    """Where a `.map` is walkable, as [row, column]."""
    header, *body = re.split(r"^\s*?MAP[ \t]*$", text.upper(), maxsplit=1, flags=re.MULTILINE)
    if not body:
        raise FormatError("it has no line that says 'map': it is cut off, or not a Moving AI map")
    height, width = _map_size(header, "height"), _map_size(header, "width")
    rows = body[0].split()
    for number, row in enumerate(rows):
        if len(row) != width:
            raise FormatError(
                f"row {number} has {len(row)} cells, but the header says width {width}"
            )
    if len(rows) != height:
        raise FormatError(f"it has {len(rows)} rows, but the header says height {height}")
    cells = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(height, width)
    kinds = np.zeros(256, np.uint8)
    kinds[list(FREE_CELLS.encode())], kinds[list(BLOCKED_CELLS.encode())] = 1, 2
    cells = kinds.take(cells)
    if not cells.all():
        y, x = np.argwhere(cells == 0)[0]
        raise FormatError(
            f"row {y}, column {x} is {rows[y][x]!r}; cells are one of {FREE_CELLS + BLOCKED_CELLS}"
        )
    return np.asarray(cells == 1)


def _map_size(header: str, name: str) -> int:
    found = re.search(rf"\b{name.upper()}\s+(\d{{1,9}})\s", header)
    if found is None:
        raise FormatError(f"its header has no line such as '{name} 64'")
    return int(found[1])


class _Words:
    """Hands out the words of a mesh file in order. Its line breaks mean nothing."""

    def __init__(self, text: str) -> None:
        self._words = re.sub(r"//.*", "", text).split()
        self._next = 0

    def take(self, count: int, what: str) -> list[str]:
        if count < 0:
            raise FormatError(f"{what} has a negative count")
        words = self._words[self._next : self._next + count]
        if len(words) < count:
            raise FormatError(f"it is cut off at {what}")
        self._next += count
        return words

    def integers(self, count: int, what: str) -> list[int]:
        words = self.take(count, what)
        try:
            return list(map(int, words))
        except ValueError:
            raise FormatError(f"{what} must be whole numbers, not {' '.join(words[:9])}") from None

    def point(self, what: str) -> tuple[float, float]:
        x, y = self.take(2, what)
        try:
            return float(x), float(y)
        except ValueError:
            raise FormatError(f"{what} must be two numbers, not {x} {y}") from None

    def finish(self) -> None:
        if self._next < len(self._words):
            raise FormatError("it goes on after the last face that its header counts")


def read_mesh(text: str) -> tuple[FloatArray, IntArray, IntArray]:
    """The vertices, the walkable triangles and the walls of a `.mesh` of format 2 or 3."""
    words = _Words(text)
    if words.take(1, "the header")[0].lower() != "mesh":
        raise FormatError("it does not start with the word 'mesh'")
    version, vertex_count, face_count = words.integers(3, "the header")
    if version not in (2, 3):
        raise FormatError(f"it is in mesh format {version}; navkit reads formats 2 and 3")
    points = []
    for vertex in range(vertex_count):
        what = f"vertex {vertex + version - 2}"
        points.append(words.point(what))
        if version == 2:
            words.take(words.integers(1, what)[0], what)
    vertices = as_points(points, "vertices")
    all_corners: list[int] = []
    counts: list[int] = []
    walls: list[tuple[int, int]] = []
    for face in range(face_count):
        corners, neighbors = _read_face(words, version, face, vertex_count, face_count)
        all_corners += corners
        counts += [len(corners)] if corners else []
        walls += [(corners[j - 1], corners[j]) for j, beyond in enumerate(neighbors) if beyond < 0]
    words.finish()
    if not counts:
        raise FormatError("it has no walkable face")
    triangles = triangulate(vertices, np.array(all_corners, np.intp), np.array(counts, np.intp))
    return vertices, triangles, np.array(walls, np.intp).reshape(-1, 2)


def _read_face(
    words: _Words, version: int, face: int, vertex_count: int, face_count: int
) -> tuple[list[int], list[int]]:
    """Corners and neighbours counted from 0, with walls negative. A blocked face has none."""
    first = version - 2  # format 3 counts from 1
    what = f"face {face + first}"
    is_walkable = version == 2 or words.integers(1, what)[0]
    count = words.integers(1, what)[0]
    if count < 3:
        raise FormatError(f"{what} has {count} corners and needs 3")
    numbers = [number - first for number in words.integers(2 * count, what)]
    corners, neighbors = numbers[:count], numbers[count:]
    if min(corners) < 0 or max(corners) >= vertex_count:
        wrong = min(corners) if min(corners) < 0 else max(corners)
        raise FormatError(f"{what} names vertex {wrong + first}, of {vertex_count} vertices")
    if max(neighbors) >= face_count:
        raise FormatError(f"{what} borders face {max(neighbors) + first}, of {face_count} faces")
    return (corners, neighbors) if is_walkable else ([], [])
