"""Paths that steering finds by itself, and not by a search of the map."""

from navkit.geometry.arrays import VecList
from navkit.geometry.positions import point_of
from navkit.geometry.records import FLAT, Z_UP, Position
from navkit.geometry.vectors import distance, same
from navkit.map.backend import Backend
from navkit.map.query.height_profile import height_profile_of
from navkit.map.query.path import Path
from navkit.map.records import COMPLETE
from navkit.native import kernel

WALL_CONTACT = 0.95  # of the radius: a straight leg may graze walls by the rest, and slide


@kernel
def reverse_points(points: VecList) -> None:
    last = points.count - 1
    for index in range(points.count // 2):
        swapped = points.items[index]
        points.items[index] = points.items[last - index]
        points.items[last - index] = swapped


@kernel(gil=True)
def path_through(points: VecList, heights: list[float], backend: Backend) -> Path:
    """A path with these corners. Only a 3D mesh needs their `heights`."""
    path: Path = Path.__new__(Path)
    path.point_count, path.packed_crossings = points.count, b""
    path.packed_points = points.packed(0, points.count)
    for index in range(1, points.count):
        path.total_length += distance(points.items[index - 1], points.items[index])
    path.total_cost, path.outcome, path.backend = path.total_length, COMPLETE, backend
    if backend.up != FLAT:
        rows = [
            point_of(Position(points.items[index], heights[index]), Z_UP)
            for index in range(points.count)
        ]
        path.height_profile = height_profile_of(rows, range(points.count))
    return path


@kernel(gil=True)
def straight_path(start: Position, end: Position, backend: Backend) -> Path:
    points, heights = VecList(), [end.height]
    if not same(start.point, end.point):
        points.push(start.point)
        heights.insert(0, start.height)
    points.push(end.point)
    return path_through(points, heights, backend)
