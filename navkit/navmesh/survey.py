"""Locating points on a mesh, and finding the walls near them."""

from typing import Any

from navkit.geometry.arrays import IntList, VecList, WallList, as_vecs, zeroed
from navkit.geometry.box_tree import BoxTree, as_rows
from navkit.geometry.extents import extent_grown
from navkit.geometry.records import Extent, Footing, Place, Strip, Vec, VecArray
from navkit.geometry.sweeps import strip_round
from navkit.geometry.vectors import (
    add,
    along,
    clamp,
    distance,
    distance_squared,
    lerp,
    limited,
    nearest_on_segment,
    orient,
    same,
    scale,
    sub,
)
from navkit.native import INFINITY, Bool, Ints, f64, fabs, i32, i64, kernel
from navkit.navmesh.spread import Spreader
from navkit.navmesh.surfaces.draping import Draper
from navkit.navmesh.surfaces.relief import Altimeter
from navkit.navmesh.triangles import Triangles
from navkit.space.drape import Drape
from navkit.space.records import NOWHERE, Spot
from navkit.space.stops import Stops
from navkit.space.surveyor import Surveyor

# How far, in tolerances, a point is kept off a wall that has ground on both sides.
HAIR = 64.0


@kernel(gil=True)
def tree_of_faces(mesh: Triangles) -> BoxTree:
    """The faces must be in Hilbert order, or every box spans the map."""
    lows: VecArray = zeroed("Vec", mesh.face_count)
    highs: VecArray = zeroed("Vec", mesh.face_count)
    for face in range(mesh.face_count):
        extent = mesh.extent(face)
        lows[face], highs[face] = extent.low, extent.high
    return BoxTree(as_rows(lows.base), as_rows(highs.base))


@kernel
class MeshSurveyor(Surveyor):
    mesh: Triangles
    tree: BoxTree
    boxes: IntList  # that the tree goes through
    nearby: IntList  # from the tree
    spreader: Spreader
    spread: IntList  # the faces of the latest `gather`
    origin: Spot  # where that began, if it may have reached another floor; otherwise NOWHERE
    sight: Spreader  # follows lines on a stacked mesh; None on any other
    altimeter: Altimeter  # this and the next are None on a flat map
    draper: Draper

    def __init__(self, mesh: Triangles, tree: BoxTree) -> None:
        Surveyor.__init__(self, mesh.tolerance)
        self.mesh, self.tree = mesh, tree
        self.boxes, self.nearby = IntList(), IntList()
        self.spreader = Spreader(mesh, self.walls)
        self.spread, self.origin = self.spreader.faces, Spot(Vec(0, 0), NOWHERE)
        if mesh.is_stacked:
            self.sight = Spreader(mesh, WallList())
        if mesh.relief is not None:
            self.altimeter = Altimeter(mesh.relief)
            self.draper = Draper(mesh, self.altimeter)

    @kernel
    def locate(self, point: Vec, toward: Vec) -> Spot:
        self._collect(point)
        return Spot(point, self._holder(self.nearby, point, toward))

    @kernel
    def locate_at(self, place: Place, toward: Vec) -> Spot:
        if self.altimeter is None:
            return self.locate(place.point, toward)
        height = self.floor_height(place)
        self._collect(place.point)
        kept: i32 = 0
        for index in range(self.nearby.count):
            spot = Spot(place.point, self.nearby.items[index])
            self.nearby.items[kept] = spot.cell
            kept += self.mesh.touches(spot.cell, spot.point) and self._is_at(spot, height)
        self.nearby.count = kept
        return Spot(place.point, self._holder(self.nearby, place.point, toward))

    @kernel
    def spot_like(self, other: Triangles, spot: Spot) -> Spot:
        """The same as a spot of another mesh on this one's relief."""
        place = Place(spot.point, 0)
        if self.altimeter is not None:
            face = self.altimeter.face_under(other, spot)
            place.height = self.altimeter.relief.footing(face, spot.point).height
        return self.locate_at(place, other.middle(spot.cell))

    @kernel
    def footing(self, spot: Spot) -> Footing:
        if self.altimeter is None or spot.cell == NOWHERE:
            return Footing(0, Vec(0, 0))
        return self.altimeter.relief.footing(self.altimeter.face_under(self.mesh, spot), spot.point)

    @kernel
    def floor_height(self, place: Place) -> f64:
        if self.altimeter is None:
            return 0
        face = self.altimeter.floor_at(place, self.altimeter.relief.reach)
        return (
            INFINITY if face == NOWHERE else self.altimeter.relief.footing(face, place.point).height
        )

    @kernel
    def _is_at(self, spot: Spot, height: f64) -> Bool:
        return fabs(self.footing(spot).height - height) <= self.altimeter.relief.slack

    @kernel
    def is_on_floor(self, spot: Spot, height: f64) -> Bool:
        if self.altimeter is None or spot.cell == NOWHERE:
            return True
        height = self.floor_height(Place(spot.point, height))
        return height == INFINITY or self._is_at(spot, height)

    @kernel
    def gathered_floor(self, place: Place) -> Bool:
        if self.altimeter is None:
            return True
        return self.is_on_floor(Spot(place.point, self.gathered_cell(place.point)), place.height)

    @kernel
    def is_on_other_floor(self, start: Spot, bend: Vec, end: Spot) -> Bool:
        if not self.mesh.is_stacked or start.cell == end.cell:
            return False
        if not same(bend, start.point):
            start = Spot(bend, self._walk(start, bend))
        if start.cell == NOWHERE:
            return False
        return not self.sight.reaches(start.cell, self._line(start.point, end.point), end.cell)

    @kernel(inline=True)
    def _line(self, start: Vec, end: Vec) -> Strip:
        return strip_round(start, end, 2 * self.tolerance)

    @kernel
    def _walk(self, start: Spot, end: Vec) -> i32:
        """The face that a straight walk ends in; NOWHERE if a wall is in the way."""
        if self.mesh.holds(start.cell, end, 0):
            return start.cell
        self.sight.cover_ahead(start.cell, self._line(start.point, end))
        return self._holder(self.sight.faces, end, end)

    @kernel
    def place_toward(self, start: Spot, end: Vec) -> Place:
        if self.altimeter is None:
            return Place(end, 0)
        face = self.altimeter.walk(self.altimeter.face_under(self.mesh, start), start.point, end)
        return Place(end, self.altimeter.relief.footing(face, end).height)

    @kernel(gil=True)
    def drape(self, walks: Stops, points: VecList, cells: IntList, radius: f64) -> Drape:
        return self.draper.drape(walks, points, cells, radius)

    @kernel
    def gathered_cell(self, point: Vec) -> i32:
        if self.origin.cell != NOWHERE:
            return self._walk(self.origin, point)
        return self._holder(self.spread, point, point)

    @kernel
    def _collect(self, point: Vec) -> None:
        around = extent_grown(Extent(point, point), self.tolerance)
        self.nearby.count = 0
        if self.mesh.index is None:
            self.tree.collect_small(around, self.nearby, self.boxes)
        else:
            self.mesh.index.collect(0, around, self.nearby)

    @kernel
    def collect(self, extent: Extent) -> None:
        """Leaves in `nearby` at least the faces that meet the extent."""
        self.nearby.count = 0
        if self.mesh.index is None:
            self.tree.collect_within(self.tree.root, extent, self.nearby)
        else:
            self.mesh.index.collect(0, extent, self.nearby)

    @kernel
    def still_holds(self, spot: Spot) -> Bool:
        if self.mesh.is_stacked:  # its number may have gone to a face of another floor
            return False
        return 0 <= spot.cell < self.mesh.face_count and self.mesh.holds(spot.cell, spot.point, 0)

    @kernel
    def _holder(self, faces: IntList, point: Vec, toward: Vec) -> i32:
        self.had_choice = False
        for index in range(faces.count - 1, -1, -1):
            if self.mesh.holds(faces.items[index], point, self.tolerance):
                return faces.items[index]
        # The point is on an edge or off the ground.
        nudged = add(point, limited(sub(toward, point), HAIR * self.tolerance))
        holder: i32 = NOWHERE
        least = INFINITY
        for index in range(faces.count):
            face = faces.items[index]
            if self.mesh.touches(face, point):
                self.had_choice = holder != NOWHERE
                miss = distance_squared(self.mesh.nearest_in_face(face, nudged), nudged)
                if miss < least:
                    holder, least = face, miss
        return holder

    @kernel
    def gather(self, cell: i32, strip: Strip) -> i32:
        self.origin.cell = NOWHERE
        if not (self.mesh.is_stacked and self.mesh.touches(cell, strip.origin)):
            return self.spreader.cover(cell, strip)
        work = self.spreader.cover_ahead(cell, strip)
        if self.walls.count > 0 and strip.margin > HAIR * self.tolerance:
            self.origin = Spot(strip.origin, cell)
            self.spreader.add_walls_behind(strip)
        return work

    @kernel
    def gather_round(self, spot: Spot, reach: f64) -> None:
        self.gather(spot.cell, Strip(spot.point, Vec(1, 0), 0, reach))
        if self.origin.cell == NOWHERE:
            return
        kept: i32 = 0
        for index in range(self.walls.count):
            wall = self.walls.items[kept] = self.walls.items[index]
            nearest = Spot(nearest_on_segment(wall.start, wall.end, spot.point), wall.cell)
            kept += not self.is_on_other_floor(spot, spot.point, nearest)
        self.walls.count = kept

    @kernel
    def gather_corners(self, cell: i32, strip: Strip) -> i32:
        return self.spreader.find_corners(cell, strip)

    @kernel
    def settle(self, spot: Spot) -> Spot:
        self.gather(spot.cell, Strip(spot.point, Vec(1, 0), 0, 2 * self.tolerance))
        if self.walls.count == 0:
            return spot
        self._collect(spot.point)
        for index in range(self.nearby.count):
            if self._is_far_side(self.nearby.items[index], spot.point):
                return Spot(self._inward(spot), spot.cell)
        return spot

    @kernel(gil=True)
    def add_far_sides(self, place: Place, cells: IntList) -> None:
        spot = self.locate_at(place, place.point)
        if spot.cell == NOWHERE or not self.had_choice:
            return
        self.gather(spot.cell, Strip(spot.point, Vec(1, 0), 0, 2 * self.tolerance))
        for index in range(self.nearby.count):
            if self._is_far_side(self.nearby.items[index], spot.point):
                cells.push(self.nearby.items[index])

    @kernel(inline=True)
    def _is_far_side(self, face: i32, point: Vec) -> Bool:
        """Whether it touches the point, though the latest `gather` from there did not reach it."""
        return not self.spreader.seen.has(face) and self.mesh.touches(face, point)

    @kernel
    def _inward(self, spot: Spot) -> Vec:
        """A hair from every side of the face: on the way to the centre of its incircle."""
        edge = 3 * spot.cell
        a, b, c = self.mesh.start(edge), self.mesh.start(edge + 1), self.mesh.start(edge + 2)
        perimeter = distance(a, b) + distance(b, c) + distance(c, a)
        weighted = along(scale(sub(b, a), distance(c, a)), sub(c, a), distance(a, b))
        center = along(a, weighted, 1 / perimeter)
        inradius = orient(a, b, c) / perimeter
        return lerp(spot.point, center, clamp(HAIR * self.tolerance / inradius, 0, 1))

    def cells_at(self, points: Any) -> Any:
        vecs: VecArray = as_vecs(points)
        faces: Ints = zeroed("i32", len(points))
        for index in range(vecs.shape[0]):
            faces[index] = self.locate(vecs[index], vecs[index]).cell
        return faces.base

    @kernel(public=True)
    def has_cell(self, cell: i64) -> Bool:
        return 0 <= cell < self.mesh.face_count
