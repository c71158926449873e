"""Locates points on a mesh, and finds the walls near a point or a line."""

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import IntList, VecList, WallList, as_vecs, zeroed
from navkit.geometry.extents import extent_grown
from navkit.geometry.records import Extent, GroundPlane, Position, Strip, Vec, VecArray
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import (
    add,
    along,
    clamp,
    clamp_length,
    distance,
    distance_squared,
    lerp,
    nearest_on_segment,
    orient,
    same,
    scale,
    sub,
)
from navkit.map.query.height_profile import HeightProfile
from navkit.map.query.link_nodes import LinkNodes
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, f64, fabs, i32, i64, kernel
from navkit.navmesh.strip_flood import StripFlood
from navkit.navmesh.surface.height_query import HeightQuery
from navkit.navmesh.surface.path_heights import PathHeights
from navkit.navmesh.triangles import TriangleMesh

# In tolerances: how far a point is kept off a wall that has ground on both sides.
THIN_WALL_OFFSET = 64.0


@kernel
class MeshWallQuery(WallQuery):
    """The `WallQuery` of a mesh. That class explains the methods.

    Points are located from a hint. Failing that, they are looked up in the box tree, or in the
    quadtree once the mesh is edited. Walls are found by flooding from a face, so those of other
    floors are mostly never met.
    """

    mesh: TriangleMesh
    tree: BoxTree  # of the base mesh's faces
    tree_stack: IntList  # scratch space for walking the tree
    nearby: IntList  # the faces that the latest look-up in an index gave
    flood: StripFlood
    gathered: IntList  # the faces that the latest `gather` reached
    # Where that `gather` began if it may have reached another floor, or else NOWHERE.
    origin: Location
    line_flood: StripFlood  # follows lines on a stacked mesh; None on any other
    # None on a flat map.
    height_query: HeightQuery
    # None on a flat map.
    path_heights: PathHeights

    def __init__(self, mesh: TriangleMesh, tree: BoxTree) -> None:
        WallQuery.__init__(self, mesh.tolerance)
        self.mesh, self.tree = mesh, tree
        self.tree_stack, self.nearby = IntList(), IntList()
        self.flood = StripFlood(mesh, self.walls)
        self.gathered, self.origin = self.flood.faces, Location(Vec(0, 0), NOWHERE)
        if mesh.is_stacked:
            self.line_flood = StripFlood(mesh, WallList())
        if mesh.detail is not None:
            self.height_query = HeightQuery(mesh.detail)
            self.path_heights = PathHeights(mesh, self.height_query)

    @kernel
    def locate(self, point: Vec, toward: Vec) -> Location:
        self.collect_at(point)
        return Location(point, self.face_holding(self.nearby, point, toward))

    @kernel
    def locate_at(self, place: Position, toward: Vec) -> Location:
        if self.height_query is None:
            return self.locate(place.point, toward)
        height = self.floor_height(place)
        self.collect_at(place.point)
        kept: i32 = 0
        for index in range(self.nearby.count):
            location = Location(place.point, self.nearby.items[index])
            self.nearby.items[kept] = location.cell
            kept += self.mesh.touches(location.cell, location.point) and self._is_at(
                location, height
            )
        self.nearby.count = kept
        return Location(place.point, self.face_holding(self.nearby, place.point, toward))

    @kernel
    def locate_from(self, other: TriangleMesh, location: Location) -> Location:
        """Find on this mesh a location of another mesh that has the same detail mesh."""
        place = Position(location.point, 0)
        if self.height_query is not None:
            face = self.height_query.face_under(other, location)
            place.height = self.height_query.detail.footing(face, location.point).height
        return self.locate_at(place, other.middle(location.cell))

    @kernel
    def footing(self, location: Location) -> GroundPlane:
        if self.height_query is None or location.cell == NOWHERE:
            return GroundPlane(0, Vec(0, 0))
        return self.height_query.detail.footing(
            self.height_query.face_under(self.mesh, location), location.point
        )

    @kernel
    def floor_height(self, place: Position) -> f64:
        if self.height_query is None:
            return 0
        face = self.height_query.floor_under(place)
        return (
            INFINITY
            if face == NOWHERE
            else self.height_query.detail.footing(face, place.point).height
        )

    @kernel
    def _is_at(self, location: Location, height: f64) -> Bool:
        """Whether the ground at the location has this height."""
        return fabs(self.footing(location).height - height) <= self.height_query.detail.slack

    @kernel
    def is_on_floor(self, location: Location, height: f64) -> Bool:
        if self.height_query is None or location.cell == NOWHERE:
            return True
        height = self.floor_height(Position(location.point, height))
        return height == INFINITY or self._is_at(location, height)

    @kernel
    def gathered_floor(self, place: Position) -> Bool:
        if self.height_query is None:
            return True
        return self.is_on_floor(
            Location(place.point, self.gathered_cell(place.point)), place.height
        )

    @kernel
    def is_on_other_floor(self, start: Location, bend: Vec, end: Location) -> Bool:
        if not self.mesh.is_stacked or start.cell == end.cell:
            return False
        if not same(bend, start.point):
            start = Location(bend, self._walk(start, bend))
        if start.cell == NOWHERE:
            return False
        return not self.line_flood.reaches(start.cell, self._line(start.point, end.point), end.cell)

    @kernel(inline=True)
    def _line(self, start: Vec, end: Vec) -> Strip:
        return strip_around(start, end, 2 * self.tolerance)

    @kernel
    def _walk(self, start: Location, end: Vec) -> i32:
        """The face that a straight walk ends in; NOWHERE if a wall is in the way."""
        if self.mesh.contains(start.cell, end, 0):
            return start.cell
        self.line_flood.cover_ahead(start.cell, self._line(start.point, end))
        return self.face_holding(self.line_flood.faces, end, end)

    @kernel
    def place_toward(self, start: Location, end: Vec) -> Position:
        if self.height_query is None:
            return Position(end, 0)
        face = self.height_query.walk(
            self.height_query.face_under(self.mesh, start), start.point, end
        )
        return Position(end, self.height_query.detail.footing(face, end).height)

    @kernel(gil=True)
    def height_profile(
        self, walks: LinkNodes, points: VecList, cells: IntList, radius: f64
    ) -> HeightProfile:
        return self.path_heights.height_profile(walks, points, cells, radius)

    @kernel
    def gathered_cell(self, point: Vec) -> i32:
        if self.origin.cell != NOWHERE:
            return self._walk(self.origin, point)
        return self.face_holding(self.gathered, point, point)

    @kernel
    def collect_at(self, point: Vec) -> None:
        """Fill `nearby` with at least the faces that touch the point."""
        self.nearby.count, face = 0, self.mesh.hinted_face(point)
        if face != NOWHERE:
            self.nearby.push(face)
            return
        around = extent_grown(Extent(point, point), self.tolerance)
        if self.mesh.index is None:
            self.tree.collect_small(around, self.nearby, self.tree_stack)
        else:
            self.mesh.index.collect(0, around, self.nearby)
        self.mesh.learn_hint(point, self.nearby)

    @kernel
    def collect(self, extent: Extent) -> None:
        """Fill `nearby` with at least the faces that overlap the extent."""
        self.nearby.count = 0
        if self.mesh.index is None:
            self.tree.collect_within(self.tree.root, extent, self.nearby)
        else:
            self.mesh.index.collect(0, extent, self.nearby)

    @kernel
    def still_holds(self, location: Location) -> Bool:
        if self.mesh.is_stacked:  # the face's number may have gone to a face of another floor
            return False
        return 0 <= location.cell < self.mesh.face_count and self.mesh.contains(
            location.cell, location.point, 0
        )

    @kernel
    def face_holding(self, faces: IntList, point: Vec, toward: Vec) -> i32:
        """The one of `faces` that holds the point, or NOWHERE.

        On an edge between several, the face that lies toward `toward` wins.
        """
        self.had_choice = False
        for index in range(faces.count - 1, -1, -1):
            if self.mesh.contains(faces.items[index], point, self.tolerance):
                return faces.items[index]
        # The point is on an edge or off the ground.
        nudged = add(point, clamp_length(sub(toward, point), THIN_WALL_OFFSET * self.tolerance))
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
            return self.flood.cover(cell, strip)
        work = self.flood.cover_ahead(cell, strip)
        if self.walls.count > 0 and strip.margin > THIN_WALL_OFFSET * self.tolerance:
            self.origin = Location(strip.origin, cell)
            self.flood.add_walls_behind(strip)
        return work

    @kernel
    def gather_round(self, location: Location, reach: f64) -> None:
        self.gather(location.cell, Strip(location.point, Vec(1, 0), 0, reach))
        if self.origin.cell == NOWHERE:
            return
        kept: i32 = 0
        for index in range(self.walls.count):
            wall = self.walls.items[kept] = self.walls.items[index]
            nearest = Location(nearest_on_segment(wall.start, wall.end, location.point), wall.cell)
            kept += not self.is_on_other_floor(location, location.point, nearest)
        self.walls.count = kept

    @kernel
    def gather_corners(self, cell: i32, strip: Strip) -> i32:
        return self.flood.find_corners(cell, strip)

    @kernel
    def nudge_off_wall(self, location: Location) -> Location:
        self.gather(location.cell, Strip(location.point, Vec(1, 0), 0, 2 * self.tolerance))
        if self.walls.count == 0:
            return location
        self.collect_at(location.point)
        for index in range(self.nearby.count):
            if self._is_far_side(self.nearby.items[index], location.point):
                return Location(self._moved_inward(location), location.cell)
        return location

    @kernel(gil=True)
    def add_far_sides(self, place: Position, cells: IntList) -> None:
        location = self.locate_at(place, place.point)
        if location.cell == NOWHERE or not self.had_choice:
            return
        self.gather(location.cell, Strip(location.point, Vec(1, 0), 0, 2 * self.tolerance))
        for index in range(self.nearby.count):
            if self._is_far_side(self.nearby.items[index], location.point):
                cells.push(self.nearby.items[index])

    @kernel(inline=True)
    def _is_far_side(self, face: i32, point: Vec) -> Bool:
        """Whether the face touches the point, though a `gather` from there did not reach it."""
        return not self.flood.seen.has(face) and self.mesh.touches(face, point)

    @kernel
    def _moved_inward(self, location: Location) -> Vec:
        """The point moved just off every side of its face, toward the incircle's centre."""
        edge = 3 * location.cell
        a, b, c = self.mesh.start(edge), self.mesh.start(edge + 1), self.mesh.start(edge + 2)
        perimeter = distance(a, b) + distance(b, c) + distance(c, a)
        weighted = along(scale(sub(b, a), distance(c, a)), sub(c, a), distance(a, b))
        center = along(a, weighted, 1 / perimeter)
        inradius = orient(a, b, c) / perimeter
        return lerp(
            location.point, center, clamp(THIN_WALL_OFFSET * self.tolerance / inradius, 0, 1)
        )

    def cells_at(self, points: FloatArray) -> IntArray:
        """The face at each of (n, 2) points, or NOWHERE."""
        vecs: VecArray = as_vecs(points)
        faces: Ints = zeroed("i32", len(points))
        for index in range(vecs.shape[0]):
            faces[index] = self.locate(vecs[index], vecs[index]).cell
        return np.asarray(faces.base)

    @kernel(public=True)
    def has_cell(self, cell: i64) -> Bool:
        return 0 <= cell < self.mesh.face_count
