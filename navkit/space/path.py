"""The answer to a path query."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from navkit.geometry.arrays import IntList, VecList, unpack_vec
from navkit.geometry.places import distance_in_space, place_between, point_of, points_of
from navkit.geometry.records import FLAT, Z_UP, Place, Vec
from navkit.geometry.scalars import as_number
from navkit.geometry.vectors import distance, same, segment_distance_squared
from navkit.native import Bool, f64, i32, i64, kernel
from navkit.space.drape import Drape, drape_of
from navkit.space.ground import Ground
from navkit.space.links import Link
from navkit.space.records import Answer
from navkit.space.status import PathStatus
from navkit.space.validity import is_still_open

STATUSES = tuple(PathStatus)


@kernel(gc=False)
class Path:
    """A route over a map, or the reason that there is none. It is true when it has points."""

    outcome: i32
    point_count: i32
    packed_points: bytes
    packed_cells: bytes
    packed_crossings: bytes  # pairs of a point and a link
    ground: Ground  # the map's own
    map_links: list[Any]  # as they were
    version: i64  # of the map that it was found on
    has_own_cells: Bool  # and not those of the map less some forbidden areas
    radius: f64
    costs: Any
    total_length: f64
    total_cost: f64
    stretch: f64
    expansions: i64
    listed: Any
    drape: Drape  # None on a flat map

    def __init__(self) -> None:
        raise TypeError("a Path comes from find_path, find_paths or request_path")

    @property
    def status(self) -> PathStatus:
        return STATUSES[self.outcome]

    @property
    def points(self) -> list[tuple[float, ...]]:
        """Both ends and every bend between them. Empty if there is no route."""
        if self.listed is None and self.drape is not None:
            up: i32 = self._up
            self.listed = [point_of(self.drape.place(row), up) for row in range(self.drape.count)]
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
        if self.drape is not None:
            return np.asarray(points_of(self.drape.places(), self.ground.up))
        return np.frombuffer(bytearray(self.packed_points)).reshape(-1, 2)

    @property
    def length(self) -> float:
        """The distance along the points; `inf` if there is no route."""
        if self.drape is not None and self.point_count > 0:
            return self.drape.length()
        return self.total_length

    @property
    def _up(self) -> int:
        return FLAT if self.ground is None else self.ground.up

    @property
    def cost(self) -> float:
        """What the search minimised: each length times its ground's cost, and each link's cost."""
        return self.total_cost

    @property
    def bound(self) -> float:
        """It costs at most this many times what the same search finds with a weight of 1."""
        return self.stretch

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
            ahead = self.place(index) if self.drape is None else self.drape.place(index)
            leg = distance_in_space(place, ahead)
            if left < leg:
                place = place_between(place, ahead, left / leg)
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
        with self.ground.turn:
            self.ground.preview()
            return list(self.ground.corridor(self))

    @property
    def cells(self) -> list[tuple[int, int]]:
        """On a grid: the (x, y) of each cell that it goes through, in order."""
        with self.ground.turn:
            return list(self.ground.cells(self))

    @property
    def is_valid(self) -> bool:
        """Whether the path can be walked on the map as it is now. A better one may have opened."""
        if self.point_count == 0:
            return False
        with self.ground.turn:
            self.ground.preview()
            return self.version == self.ground.version or is_still_open(self)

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
        return index if self.drape is None else self.drape.bend(index)

    @kernel(gil=True)
    def place(self, index: i32) -> Place:
        if self.drape is None:
            return Place(self.point(index), 0)
        return self.drape.place(self.drape.bend(index))

    @kernel(gil=True)
    def place_on_leg(self, leg: i32, point: Vec) -> Place:
        return Place(point, 0.0 if self.drape is None else self.drape.height_on_leg(leg, point))

    @kernel(gil=True)
    def jumps(self) -> list[Any]:
        """Like `links`, with the indexes of points in plan."""
        count = len(self.packed_crossings) // 8
        return [(self.link_point(number), self.link(number)) for number in range(count)]

    @kernel(gil=True)
    def with_bound(self, stretch: f64) -> Any:
        path: Path = Path.__new__(Path)
        path.outcome, path.point_count, path.ground = self.outcome, self.point_count, self.ground
        path.packed_points, path.packed_cells = self.packed_points, self.packed_cells
        path.packed_crossings, path.expansions = self.packed_crossings, self.expansions
        path.total_length, path.total_cost = self.total_length, self.total_cost
        path.map_links, path.version, path.costs = self.map_links, self.version, self.costs
        path.has_own_cells, path.radius, path.stretch = self.has_own_cells, self.radius, stretch
        path.drape = self.drape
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
        if path.drape is None
        else (
            points_of(path.drape.places(), Z_UP),
            np.frombuffer(path.drape.packed_bends, np.int32),
        ),
        "cells": np.frombuffer(path.packed_cells or b"", np.int32),
        "links": path.jumps(),
        "length": path.total_length,
        "cost": path.total_cost,
        "bound": path.stretch,
        "expanded": path.expansions,
        "radius": path.radius,
        "costs": path.costs,
        "is_current": path.ground is not None and path.version == path.ground.version,
        "has_own_cells": path.has_own_cells,
    }


def path_from(saved: dict[str, Any], ground: Ground) -> Path:
    path: Path = Path.__new__(Path)
    path.outcome, path.point_count = STATUSES[saved["status"]].value, len(saved["points"])
    path.packed_points, path.packed_cells = saved["points"].tobytes(), saved["cells"].tobytes()
    crossings = [(point, number) for number, (point, _) in enumerate(saved["links"])]
    path.packed_crossings = np.array(crossings, np.int32).tobytes()
    path.ground, path.map_links = ground, [link for _, link in saved["links"]]
    path.total_length, path.total_cost = saved["length"], saved["cost"]
    path.stretch, path.expansions = saved["bound"], saved["expanded"]
    path.radius, path.costs, path.has_own_cells = (
        saved["radius"],
        saved["costs"],
        saved["has_own_cells"],
    )
    path.version = ground.version if saved["is_current"] else -1
    if ground.up != FLAT:
        path.drape = drape_of(saved["drape"][0].tolist(), saved["drape"][1])
    return path


@kernel(gil=True)
def new_path(
    answer: Answer, points: VecList, cells: IntList, crossings: IntList, ground: Ground
) -> Path:
    path: Path = Path.__new__(Path)
    path.outcome = answer.status
    path.point_count = answer.stop_point - answer.first_point
    path.packed_points = points.packed(answer.first_point, answer.stop_point)
    path.packed_cells = cells.packed(answer.first_cell, answer.stop_cell)
    path.packed_crossings = crossings.packed(answer.first_crossing, answer.stop_crossing)
    path.ground, path.has_own_cells = ground.own(), ground.whole is None
    path.map_links, path.version = path.ground.links, path.ground.version
    path.stretch = answer.stretch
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
