"""The answer to a path query.

Whether a path that was found before an edit can still be walked.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from navkit.geometry.arrays import IntList, VecList, unpack_vec
from navkit.geometry.extents import extent_grown, segment_overlaps_extent
from navkit.geometry.positions import distance_3d, lerp_position, point_of, points_of
from navkit.geometry.records import FLAT, Z_UP, Extent, Position, Vec
from navkit.geometry.scalars import LARGEST, as_number
from navkit.geometry.vectors import add, along, distance, same, segment_distance_squared, sub, unit
from navkit.map.backend import Backend
from navkit.map.links import Link
from navkit.map.query.height_profile import HeightProfile, height_profile_of
from navkit.map.query.path_search import PathSearch
from navkit.map.query.status import PathStatus
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location, PathRecord
from navkit.native import Bool, f64, i32, i64, kernel

STATUSES = tuple(PathStatus)


@kernel(gc=False)
class Path:
    """A route over a map, or the reason that there is none. It is true when it has points."""

    outcome: i32
    point_count: i32
    packed_points: bytes
    packed_cells: bytes
    packed_crossings: bytes  # pairs of a point and a link
    backend: Backend  # the map's own
    map_links: list[Any]  # as they were
    version: i64  # of the map that it was found on
    has_own_cells: Bool  # and not those of the map less some forbidden areas
    radius: f64
    costs: Any
    total_length: f64
    total_cost: f64
    suboptimality: f64
    expansions: i64
    listed: Any
    height_profile: HeightProfile  # None on a flat map

    def __init__(self) -> None:
        raise TypeError("a Path comes from find_path, find_paths or request_path")

    @property
    def status(self) -> PathStatus:
        return STATUSES[self.outcome]

    @property
    def points(self) -> list[tuple[float, ...]]:
        """Both ends and every bend between them. Empty if there is no route."""
        if self.listed is None and self.height_profile is not None:
            up: i32 = self._up
            self.listed = [
                point_of(self.height_profile.place(row), up)
                for row in range(self.height_profile.count)
            ]
        elif self.listed is None:
            listed = []
            for index in range(self.point_count):
                point = self.point(index)
                listed.append((point.x, point.y))
            self.listed = listed
        points: list[tuple[float, ...]] = self.listed
        return points

    @property
    def array(self) -> NDArray[np.float64]:
        """The points as a new (n, 2) array, or (n, 3) on a 3D mesh."""
        if self.height_profile is not None:
            return np.asarray(points_of(self.height_profile.places(), self.backend.up))
        return np.frombuffer(bytearray(self.packed_points)).reshape(-1, 2)

    @property
    def length(self) -> float:
        """The distance along the points; `inf` if there is no route."""
        if self.height_profile is not None and self.point_count > 0:
            return self.height_profile.length()
        return self.total_length

    @property
    def _up(self) -> int:
        return FLAT if self.backend is None else self.backend.up

    @property
    def cost(self) -> float:
        """What the search minimised: each length times its ground's cost, and each link's cost."""
        return self.total_cost

    @property
    def bound(self) -> float:
        """It costs at most this many times what the same search finds with a weight of 1."""
        return self.suboptimality

    @property
    def links(self) -> list[tuple[int, Link]]:
        """Each link taken, after the index of the point where it begins. It ends at the next."""
        return [
            (self.listed_index(self.link_point(number)), self.link(number))
            for number in range(len(self.packed_crossings) // 8)
        ]

    def point_at(self, distance: Any) -> tuple[float, ...] | None:
        """The point that far along the path, or its end if it is shorter. None if it is empty."""
        left = as_number(distance, "distance")
        if self.point_count == 0:
            return None
        place = self.place(0)
        for index in range(1, self.listed_index(self.point_count - 1) + 1):
            ahead = (
                self.place(index)
                if self.height_profile is None
                else self.height_profile.place(index)
            )
            leg = distance_3d(place, ahead)
            if left < leg:
                place = lerp_position(place, ahead, left / leg)
                break
            place, left = ahead, left - leg
        point: tuple[float, ...] = point_of(place, self._up)
        return point

    @property
    def expanded(self) -> int:
        """How many nodes the search took from its frontier."""
        return self.expansions

    @property
    def corridor(self) -> list[int]:
        """On a mesh: the faces that it goes through, in order, as rows of `mesh.faces`."""
        with self.backend.lock:
            self.backend.preview_edits()
            return list(self.backend.corridor(self))

    @property
    def cells(self) -> list[tuple[int, int]]:
        """On a grid: the (x, y) of each cell that it goes through, in order."""
        with self.backend.lock:
            return list(self.backend.cells(self))

    @property
    def is_valid(self) -> bool:
        """Whether the path can be walked on the map as it is now. A better one may have opened."""
        if self.point_count == 0:
            return False
        with self.backend.lock:
            self.backend.preview_edits()
            return self.version == self.backend.version or is_still_open(self)

    def __bool__(self) -> bool:
        return self.point_count > 0

    def _repr_svg_(self) -> str:
        from navkit.debug import Drawing

        return Drawing(self)._repr_svg_()

    def __repr__(self) -> str:
        return f"<Path {self.status.name}, {len(self.points)} points, length {self.length:.6g}>"

    @kernel(inline=True, gil=True)
    def point(self, index: i32) -> Vec:
        return unpack_vec(self.packed_points, index)

    @kernel(gil=True)
    def listed_index(self, index: i32) -> i32:
        """Where a point of the plan is among `points`."""
        return index if self.height_profile is None else self.height_profile.bend(index)

    @kernel(gil=True)
    def place(self, index: i32) -> Position:
        if self.height_profile is None:
            return Position(self.point(index), 0)
        return self.height_profile.place(self.height_profile.bend(index))

    @kernel(gil=True)
    def place_on_leg(self, leg: i32, point: Vec) -> Position:
        return Position(
            point,
            0.0 if self.height_profile is None else self.height_profile.height_on_leg(leg, point),
        )

    @kernel(gil=True)
    def jumps(self) -> list[Any]:
        """Like `links`, with the indexes of points in plan."""
        count = len(self.packed_crossings) // 8
        return [(self.link_point(number), self.link(number)) for number in range(count)]

    @kernel(gil=True)
    def with_bound(self, suboptimality: f64) -> Any:
        path: Path = Path.__new__(Path)
        path.outcome, path.point_count, path.backend = self.outcome, self.point_count, self.backend
        path.packed_points, path.packed_cells = self.packed_points, self.packed_cells
        path.packed_crossings, path.expansions = self.packed_crossings, self.expansions
        path.total_length, path.total_cost = self.total_length, self.total_cost
        path.map_links, path.version, path.costs = self.map_links, self.version, self.costs
        path.has_own_cells, path.radius, path.suboptimality = (
            self.has_own_cells,
            self.radius,
            suboptimality,
        )
        path.height_profile = self.height_profile
        return path

    @kernel(gil=True)
    def link_point(self, number: i32) -> i32:
        """Where the path takes its link of that number; -1 if it has no more."""
        if 8 * number >= len(self.packed_crossings):
            return -1
        return memoryview(self.packed_crossings).cast("i")[2 * number]

    @kernel(gil=True)
    def link(self, number: i32) -> Any:
        return self.map_links[memoryview(self.packed_crossings).cast("i")[2 * number + 1]]


def describe_path(path: Path) -> dict[str, Any]:
    """A way round standing bodies is only points, and belongs to no map."""
    return {
        "status": path.outcome,
        "points": np.frombuffer(path.packed_points).reshape(-1, 2),
        "drape": None
        if path.height_profile is None
        else (
            points_of(path.height_profile.places(), Z_UP),
            np.frombuffer(path.height_profile.packed_bends, np.int32),
        ),
        "cells": np.frombuffer(path.packed_cells or b"", np.int32),
        "links": path.jumps(),
        "length": path.total_length,
        "cost": path.total_cost,
        "bound": path.suboptimality,
        "expanded": path.expansions,
        "radius": path.radius,
        "costs": path.costs,
        "is_current": path.backend is not None and path.version == path.backend.version,
        "has_own_cells": path.has_own_cells,
    }


def path_from(saved: dict[str, Any], backend: Backend) -> Path:
    path: Path = Path.__new__(Path)
    path.outcome, path.point_count = STATUSES[saved["status"]].value, len(saved["points"])
    path.packed_points, path.packed_cells = saved["points"].tobytes(), saved["cells"].tobytes()
    crossings = [(point, number) for number, (point, _) in enumerate(saved["links"])]
    path.packed_crossings = np.array(crossings, np.int32).tobytes()
    path.backend, path.map_links = backend, [link for _, link in saved["links"]]
    path.total_length, path.total_cost = saved["length"], saved["cost"]
    path.suboptimality, path.expansions = saved["bound"], saved["expanded"]
    path.radius, path.costs, path.has_own_cells = (
        saved["radius"],
        saved["costs"],
        saved["has_own_cells"],
    )
    path.version = backend.version if saved["is_current"] else -1
    if backend.up != FLAT:
        path.height_profile = height_profile_of(saved["drape"][0].tolist(), saved["drape"][1])
    return path


@kernel(gil=True)
def new_path(
    answer: PathRecord, points: VecList, cells: IntList, crossings: IntList, backend: Backend
) -> Path:
    path: Path = Path.__new__(Path)
    path.outcome = answer.status
    path.point_count = answer.stop_point - answer.first_point
    path.packed_points = points.packed(answer.first_point, answer.stop_point)
    path.packed_cells = cells.packed(answer.first_cell, answer.stop_cell)
    path.packed_crossings = crossings.packed(answer.first_crossing, answer.stop_crossing)
    path.backend, path.has_own_cells = backend.own(), backend.whole is None
    path.map_links, path.version = path.backend.links, path.backend.version
    path.suboptimality = answer.suboptimality
    path.total_length, path.total_cost = answer.length, answer.cost
    path.expansions = answer.expanded
    return path


@kernel
def drop_needless_points(points: VecList, tolerance: f64) -> None:
    """Remove repeats, and points that lie on the way from the one before to the one after."""
    kept: i32 = min(points.count, 1)
    for index in range(1, points.count):
        point = points.items[index]
        while (
            kept > 1
            and segment_distance_squared(points.items[kept - 2], point, points.items[kept - 1])
            <= tolerance * tolerance
        ):
            kept -= 1
        if not same(point, points.items[kept - 1]):
            points.items[kept] = point
            kept += 1
    points.count = kept


@kernel
def polyline_length(points: VecList) -> f64:
    length = 0.0
    for index in range(1, points.count):
        length += distance(points.items[index - 1], points.items[index])
    return length


# The chords of a path's arcs cut a little into the room that its body needs.
ROOM_ON_A_PATH = 0.985


@kernel(gil=True)
def is_still_open(path: Path) -> Bool:
    terrain = path.backend.terrain()
    backend: Backend = path.backend if terrain is None else terrain.backend_for(path.costs, False)
    search: PathSearch = backend.borrow_search()
    everywhere = Extent(Vec(-LARGEST, -LARGEST), Vec(LARGEST, LARGEST))
    is_open: Bool = is_open_within(path, search.wall_query, everywhere, 0, path.point(0))
    backend.give_back(search)
    return is_open


@kernel(gil=True)
def is_open_within(
    path: Path, wall_query: WallQuery, extent: Extent, first: i32, start: Vec
) -> Bool:
    """From `start`, on the leg after point `first`. Only what meets the extent is looked at."""
    last: i32 = path.point_count - 1
    around = extent_grown(extent, path.radius + wall_query.tolerance)
    crossed: i32 = 0
    while 0 <= path.link_point(crossed) < first:
        crossed += 1
    link_point = path.link_point(crossed)
    is_bend: Bool = False
    for index in range(min(first, last), last + 1):
        end = path.point(min(index + 1, last))
        is_jump: Bool = index == link_point
        if is_jump:
            if path.link(crossed).is_removed:
                return False
            crossed += 1
            link_point = path.link_point(crossed)
        if segment_overlaps_extent(around, start, end):
            bends_next: Bool = index + 1 < last and index + 1 != link_point
            if not _is_leg_open(
                path, wall_query, index, start, start if is_jump else end, is_bend, bends_next
            ):
                return False
        start, is_bend = end, not is_jump
    return True


@kernel(gil=True)
def _is_leg_open(
    path: Path,
    wall_query: WallQuery,
    index: i32,
    start: Vec,
    end: Vec,
    is_bend: Bool,
    bends_next: Bool,
) -> Bool:
    radius = ROOM_ON_A_PATH * path.radius
    if radius > 0 or same(start, end) or not (is_bend or bends_next):
        return _is_line_open(
            wall_query, wall_query.locate_at(path.place_on_leg(index, start), end), end, radius
        )
    # A point may be on two sides of a wall. It is tried from the outside of each of its bends.
    if is_bend and not _is_line_open(wall_query, _outside_bend(path, wall_query, index), end, 0):
        return False
    return not bends_next or _is_line_open(
        wall_query, _outside_bend(path, wall_query, index + 1), start, 0
    )


@kernel(gil=True)
def _outside_bend(path: Path, wall_query: WallQuery, index: i32) -> Location:
    point = path.point(index)
    outward = add(unit(sub(point, path.point(index - 1))), unit(sub(point, path.point(index + 1))))
    return wall_query.locate_at(
        path.place(index), along(point, outward, distance(point, path.point(index - 1)))
    )


@kernel(gil=True)
def _is_line_open(wall_query: WallQuery, start: Location, end: Vec, radius: f64) -> Bool:
    return wall_query.fits(start, radius) and wall_query.cast(start, end, radius).fraction == 1
