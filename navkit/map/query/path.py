"""`Path`, the result of a path query, and the test of whether a path can still be walked.

A path is made for every query and most are read once, so it keeps its points as packed bytes and
makes Python objects only when the game asks for them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from navkit.geometry.arguments import AreaCosts, FloatArray, Number, Point
from navkit.geometry.arrays import IntList, VecList, unpack_vec
from navkit.geometry.extents import (
    clip_to_extent,
    empty_extent,
    extent_grown,
    extent_including,
    segment_overlaps_extent,
)
from navkit.geometry.positions import distance_3d, lerp_position, point_of, points_of
from navkit.geometry.records import FLAT, Z_UP, Extent, Position, Vec
from navkit.geometry.scalars import LARGEST, as_number
from navkit.geometry.vectors import add, along, distance, same, segment_distance_squared, sub, unit
from navkit.map.backend import Backend, QueryFilter
from navkit.map.links import Link
from navkit.map.query.height_profile import HeightProfile, height_profile_of
from navkit.map.query.path_search import PathSearch
from navkit.map.query.status import PathStatus
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location, PathRecord
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel

STATUSES = tuple(PathStatus)
CROSSING_BYTES = 8  # two 32-bit numbers

GUIDED_NODES_PER_CELL = 2  # about what a search with good landmarks expands, for its corridor
MIN_WASTE = 64  # in nodes; less than this is not worth telling


@kernel(gc=False)
class Path:
    """A route over a map, or the reason why there is none.

    Paths come from `Map.find_path`, `Map.find_paths` and `World.request_path`. A path is true when
    it has points, so `if path:` tests whether there is a route. It does not change when the map is
    edited: see `is_valid`.

    Examples:
        >>> wall = navkit.rect(4, 0, 2, 5)
        >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
        >>> path = mesh.find_path((1, 1), (9, 1))
        >>> path.points
        [(1.0, 1.0), (4.0, 5.0), (6.0, 5.0), (9.0, 1.0)]
        >>> path.length, path.point_at(6)
        (12.0, (5.0, 5.0))
    """

    outcome: i32  # a `PathStatus`
    point_count: i32  # in the plan; 0 if there is no route
    packed_points: bytes  # a `Vec` for each
    packed_cells: bytes  # 32-bit numbers of the cells crossed, if the search kept them
    packed_crossings: bytes  # 32-bit pairs, each of which begins with the index of a link's point
    backend: Backend  # the map's own, and never a filtered one
    taken_links: list[Link]  # in order; None if there are none
    version: i64  # of the map when the path was found
    has_own_cells: Bool  # false if `packed_cells` are those of a filtered backend
    radius: f64  # of the body that it was found for
    costs: AreaCosts | None  # the overrides of the query's filter, or None
    total_length: f64  # in the plan
    total_cost: f64
    suboptimality: f64  # see `bound`
    expansions: i64
    listed: list[Point] | None  # the cached value of `points`, or None
    height_profile: HeightProfile  # None on a flat map
    track: Any  # the arcs of a vehicle's path, as a `Track`; None for any other

    def __init__(self) -> None:
        raise TypeError("a Path comes from find_path, find_paths or request_path")

    @property
    def status(self) -> PathStatus:
        """How the query ended: whether the path reaches the goal, and if not, why."""
        return STATUSES[self.outcome]

    @property
    def points(self) -> list[Point]:
        """Both ends and every bend between them, as tuples.

        The list is empty if there is no route, and has one point if the ends are the same. On a 3D
        mesh each point has three numbers, and there is one wherever the slope changes.
        """
        if self.listed is not None:
            return self.listed
        if self.height_profile is not None:
            up: i32 = self._up
            self.listed = [
                point_of(self.height_profile.place(row), up)
                for row in range(self.height_profile.count)
            ]
        else:
            listed: list[Point] = []
            for index in range(self.point_count):
                point = self.point(index)
                listed.append((point.x, point.y))
            self.listed = listed
        return self.listed

    @property
    def array(self) -> FloatArray:
        """The points as a new array of shape (n, 2), or (n, 3) on a 3D mesh."""
        if self.height_profile is not None:
            return np.asarray(points_of(self.height_profile.places(), self.backend.up))
        return np.frombuffer(bytearray(self.packed_points)).reshape(-1, 2)

    @property
    def length(self) -> float:
        """The distance along the points, in map units; `inf` if there is no route.

        It includes the straight distance between the ends of each link taken.
        """
        if self.height_profile is not None and self.point_count > 0:
            return self.height_profile.length()
        return self.total_length

    @property
    def _up(self) -> int:
        return FLAT if self.backend is None else self.backend.up

    @property
    def cost(self) -> float:
        """What the search minimised; `inf` if there is no route.

        This is each length times the cost of its ground, plus the cost of each link taken.
        """
        return self.total_cost

    @property
    def bound(self) -> float:
        """The path costs at most this many times what the same search finds at `weight=1`."""
        return self.suboptimality

    @property
    def links(self) -> list[tuple[int, Link]]:
        """The links that the path takes, as pairs of an index in `points` and a `Link`.

        A link begins at the point of that index, and ends at the next point.
        """
        return [
            (self.listed_index(self.link_point(number)), self.link(number))
            for number in range(len(self.packed_crossings) // CROSSING_BYTES)
        ]

    @property
    def reversing(self) -> list[bool]:
        """For each leg, from one of `points` to the next, whether it is driven backward.

        Only a vehicle's path that was found with `reverses=True` has such legs.
        """
        if self.track is None:
            return [False] * max(len(self.points) - 1, 0)
        return list(self.track.reversing(self))

    def point_at(self, distance: Number) -> Point | None:
        """Return the point that lies a given distance along the path.

        Args:
            distance: From the start, in map units. Zero or more.

        Returns:
            The point, or the path's end if the path is shorter. None if the path is empty.

        Raises:
            InputError: If `distance` is negative or not a finite number.
        """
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
        return point_of(place, self._up)

    @property
    def expanded(self) -> int:
        """How many nodes the search expanded, which is a measure of its effort."""
        return self.expansions

    @property
    def corridor(self) -> list[int]:
        """On a mesh, the faces that the path goes through, in order, as rows of `mesh.faces`.

        It is empty on a grid.
        """
        with self.backend.lock:
            self.backend.preview_edits()
            return list(self.backend.corridor(self))

    @property
    def cells(self) -> list[tuple[int, int]]:
        """On a grid, the (x, y) of each cell that the path goes through. It is empty on a mesh."""
        with self.backend.lock:
            return list(self.backend.cells(self))

    @property
    def is_valid(self) -> bool:
        """Whether the path can be walked on the map as it is now.

        It is false while something is in the way or one of its links is shut or removed, and for an
        empty path. A shorter way that has opened does not make it false.
        """
        if self.point_count == 0:
            return False
        with self.backend.lock:
            if self.backend.has_queued_edits:
                box = extent_grown(path_extent(self), self.radius)
                self.backend.preview_edits_and_areas_within(box)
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
        """The plan's point of that index."""
        return unpack_vec(self.packed_points, index)

    @kernel(gil=True)
    def listed_index(self, index: i32) -> i32:
        """Where the plan's point of that index is among `points`."""
        return index if self.height_profile is None else self.height_profile.bend(index)

    @kernel(gil=True)
    def place(self, index: i32) -> Position:
        """The plan's point of that index, with its height."""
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
    def plan_links(self) -> list[tuple[int, Link]]:
        """Like `links`, but with the indexes of points in the plan."""
        count = len(self.packed_crossings) // CROSSING_BYTES
        return [(self.link_point(number), self.link(number)) for number in range(count)]

    @kernel(gil=True)
    def with_bound(self, suboptimality: f64) -> Path:
        """A copy that has another `bound`."""
        path: Path = Path.__new__(Path)
        path.outcome, path.point_count, path.backend = self.outcome, self.point_count, self.backend
        path.packed_points, path.packed_cells = self.packed_points, self.packed_cells
        path.packed_crossings, path.expansions = self.packed_crossings, self.expansions
        path.total_length, path.total_cost = self.total_length, self.total_cost
        path.taken_links, path.version, path.costs = self.taken_links, self.version, self.costs
        path.has_own_cells, path.radius = self.has_own_cells, self.radius
        path.height_profile, path.suboptimality = self.height_profile, suboptimality
        return path

    @kernel(gil=True)
    def link_point(self, number: i32) -> i32:
        """The index of the point where the path takes its nth link; -1 if it has no more."""
        if CROSSING_BYTES * number >= len(self.packed_crossings):
            return -1
        return memoryview(self.packed_crossings).cast("i")[2 * number]

    @kernel(gil=True)
    def link(self, number: i32) -> Link:
        """The nth `Link` that the path takes."""
        return self.taken_links[number]


def describe_path(path: Path) -> dict[str, Any]:
    """The path as a document. An agent's way round standing bodies belongs to no map."""
    return {
        "status": path.outcome,
        "points": np.frombuffer(path.packed_points).reshape(-1, 2),
        "height_profile": None
        if path.height_profile is None
        else (
            points_of(path.height_profile.places(), Z_UP),
            np.frombuffer(path.height_profile.packed_bends, np.int32),
        ),
        "cells": np.frombuffer(path.packed_cells or b"", np.int32),
        "links": path.plan_links(),
        "length": path.total_length,
        "cost": path.total_cost,
        "bound": path.suboptimality,
        "expanded": path.expansions,
        "radius": path.radius,
        "costs": path.costs,
        "is_current": path.backend is not None and path.version == path.backend.version,
        "has_own_cells": path.has_own_cells,
        "track": path.track,
    }


def path_from(saved: dict[str, Any], backend: Backend) -> Path:
    path: Path = Path.__new__(Path)
    path.outcome, path.point_count = STATUSES[saved["status"]].value, len(saved["points"])
    path.packed_points, path.packed_cells = saved["points"].tobytes(), saved["cells"].tobytes()
    crossings = [(point, number) for number, (point, _) in enumerate(saved["links"])]
    path.packed_crossings = np.array(crossings, np.int32).tobytes()
    path.backend, path.taken_links = backend, [link for _, link in saved["links"]]
    path.total_length, path.total_cost = saved["length"], saved["cost"]
    path.suboptimality, path.expansions = saved["bound"], saved["expanded"]
    path.radius, path.costs, path.has_own_cells = (
        saved["radius"],
        saved["costs"],
        saved["has_own_cells"],
    )
    path.version, path.track = backend.version if saved["is_current"] else -1, saved["track"]
    if backend.up != FLAT:
        path.height_profile = height_profile_of(
            saved["height_profile"][0].tolist(), saved["height_profile"][1]
        )
    return path


@kernel(public=True)
def pay_for_guide(path: Path, query_filter: QueryFilter) -> None:
    """Tell the map if a search over areas has strayed far from its path: see `map/guides.py`."""
    if query_filter.area_cache is not None:
        cells: i64 = len(path.packed_cells) // 4
        waste: i64 = path.expansions - GUIDED_NODES_PER_CELL * cells
        if waste >= MIN_WASTE and (editor := path.backend.editor()) is not None:
            editor.pay_for_guide(query_filter, waste)


@kernel(gil=True)
def found_path(search: PathSearch, query_filter: QueryFilter) -> Path:
    """The result of a finished search that ran under that filter."""
    router, radius, backend = search.router, search.options.radius, query_filter.backend
    path = new_path(record_of(search), router.points, router.cells, search.route.crossings, backend)
    path.radius, path.costs = radius, query_filter.costs
    if backend.up != FLAT and path.point_count == 0:
        path.height_profile = height_profile_of([], [])
    elif backend.up != FLAT:
        path.height_profile = search.wall_query.height_profile(
            search.split_at_links(), router.points, router.cells, radius
        )
    return path


@kernel
def record_of(search: PathSearch) -> PathRecord:
    """The result of a finished search, with ranges in its router's lists and its `crossings`."""
    point_count: i32 = search.router.points.count
    return PathRecord(
        length=polyline_length(search.router.points) if point_count > 0 else INFINITY,
        cost=search.router.cost if point_count > 0 else INFINITY,
        suboptimality=search.options.weight,
        expanded=search.router.expanded,
        first_point=0,
        stop_point=point_count,
        first_cell=0,
        stop_cell=search.router.cells.count,
        first_crossing=0,
        stop_crossing=search.route.crossings.count,
        status=search.status,
    )


@kernel(gil=True)
def new_path(
    record: PathRecord, points: VecList, cells: IntList, crossings: IntList, backend: Backend
) -> Path:
    """Copy a record's ranges of the three lists into a path, for a point on a flat map."""
    path: Path = Path.__new__(Path)
    path.outcome = record.status
    path.point_count = record.stop_point - record.first_point
    path.packed_points = points.packed(record.first_point, record.stop_point)
    path.packed_cells = cells.packed(record.first_cell, record.stop_cell)
    path.packed_crossings = crossings.packed(record.first_crossing, record.stop_crossing)
    path.backend, path.has_own_cells = backend.own(), backend.whole is None
    path.version = path.backend.version
    if record.stop_crossing > record.first_crossing:
        path.taken_links = []
        for index in range(record.first_crossing + 1, record.stop_crossing, 2):
            path.taken_links.append(backend.links.link_of(crossings.items[index]))
    path.suboptimality = record.suboptimality
    path.total_length, path.total_cost = record.length, record.cost
    path.expansions = record.expanded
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
def path_extent(path: Path) -> Extent:
    extent = empty_extent()
    for index in range(path.point_count):
        extent = extent_including(extent, path.point(index))
    return extent


@kernel(gil=True)
def is_still_open(path: Path) -> Bool:
    """Whether all of the path can be walked on its map as that is now."""
    terrain = path.backend.terrain()
    backend: Backend = path.backend if terrain is None else terrain.backend_for(path.costs)
    search: PathSearch = backend.borrow_search()
    everywhere = Extent(Vec(-LARGEST, -LARGEST), Vec(LARGEST, LARGEST))
    is_open: Bool = is_open_within(path, search.wall_query, everywhere, 0, path.point(0))
    search.release()
    return is_open


@kernel(gil=True)
def is_open_within(
    path: Path, wall_query: WallQuery, extent: Extent, first: i32, start: Vec
) -> Bool:
    """Whether the rest of the path is open wherever it passes through the extent.

    The rest begins at `start`, which is on the leg after the point of index `first`.
    """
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
            link = path.link(crossed)
            if link.is_removed or not link.enabled:
                return False
            crossed += 1
            link_point = path.link_point(crossed)
        if segment_overlaps_extent(around, start, end):
            bends_next: Bool = index + 1 < last and index + 1 != link_point
            entry, leaving = start, start if is_jump else end
            if path.radius > 0 and not is_jump:  # only a point needs to know of the bends
                entry = clip_to_extent(around, start, end)
                leaving = clip_to_extent(around, end, start)
            if not _is_leg_open(path, wall_query, index, entry, leaving, is_bend, bends_next):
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
    """Locate a bend of the path in the cell on the outer side of the turn."""
    point = path.point(index)
    outward = add(unit(sub(point, path.point(index - 1))), unit(sub(point, path.point(index + 1))))
    return wall_query.locate_at(
        path.place(index), along(point, outward, distance(point, path.point(index - 1)))
    )


@kernel(gil=True)
def _is_line_open(wall_query: WallQuery, start: Location, end: Vec, radius: f64) -> Bool:
    return wall_query.fits(start, radius) and wall_query.cast(start, end, radius).fraction == 1
