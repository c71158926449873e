"""Locating points on a mesh, and spreading from face to face to find nearby walls."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.arrays import IntList, Marks, VecList, as_vecs, zeroed
    from navkit.geometry.box_tree import BoxTree
    from navkit.geometry.extents import extent_grown
    from navkit.geometry.records import Extent, Footing, Place, Strip, Vec, VecArray
    from navkit.geometry.sweeps import strip_coordinates, strip_touches
    from navkit.geometry.vectors import (
        add,
        along,
        clamp,
        cross,
        distance,
        distance_squared,
        lerp,
        limited,
        orient,
        rough_norm,
        scale,
        sub,
    )
    from navkit.native import INFINITY, Bool, Ints, f64, fabs, i32, i64
    from navkit.navmesh.records import WALL
    from navkit.navmesh.surfaces.draping import Draper
    from navkit.navmesh.surfaces.relief import Altimeter
    from navkit.navmesh.triangles import Triangles, face_of, next_edge, previous_edge
    from navkit.space.drape import Drape
    from navkit.space.records import NOWHERE, Spot
    from navkit.space.stops import Stops
    from navkit.space.surveyor import Surveyor

# How far, in tolerances, a point is kept off a wall that has ground on both sides.
HAIR = cython.declare(f64, 64)
SIDESTEP_SHARE = cython.declare(f64, 0.01)  # enough to tell the two sides of a ledge apart


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _leads_back(start: Vec, end: Vec, length: f64, back: f64) -> Bool:
    """Whether both ends of a strip's line are beyond an edge, given in the strip's coordinates."""
    side = max(cross(start, end), orient(start, end, Vec(length, 0)))
    return side < back * rough_norm(sub(end, start))


@cython.cfunc
def tree_of_faces(mesh: Triangles) -> BoxTree:
    a, b, c = mesh.corners(np.arange(mesh.face_count))
    return BoxTree(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c))


@cython.final
@cython.cclass
class MeshSurveyor(Surveyor):
    mesh: Triangles
    tree: BoxTree
    boxes: IntList  # that the tree goes through
    nearby: IntList  # from the tree
    spread: IntList  # from the latest `gather`
    seen: Marks
    altimeter: Altimeter  # this and the next are None on a flat map
    draper: Draper

    def __init__(self, mesh: Triangles, tree: BoxTree) -> None:
        Surveyor.__init__(self, mesh.tolerance)
        self.mesh, self.tree, self.misses_far_sides = mesh, tree, mesh.is_stacked
        self.boxes, self.nearby, self.spread = IntList(), IntList(), IntList()
        self.seen = Marks(mesh.face_count)
        if mesh.relief is not None:
            self.altimeter = Altimeter(mesh.relief)
            self.draper = Draper(mesh, self.altimeter)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def locate(self, point: Vec, toward: Vec) -> Spot:
        self._collect(point)
        return Spot(point, self._holder(self.nearby, point, toward))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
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

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def spot_like(self, other: Triangles, spot: Spot) -> Spot:
        """The same as a spot of another mesh on this one's relief."""
        place = Place(spot.point, 0)
        if self.altimeter is not None:
            face = self.altimeter.face_under(other, spot)
            place.height = self.altimeter.relief.footing(face, spot.point).height
        return self.locate_at(place, other.middle(spot.cell))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def footing(self, spot: Spot) -> Footing:
        if self.altimeter is None or spot.cell == NOWHERE:
            return Footing(0, Vec(0, 0))
        return self.altimeter.relief.footing(self.altimeter.face_under(self.mesh, spot), spot.point)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def floor_height(self, place: Place) -> f64:
        if self.altimeter is None:
            return 0
        face = self.altimeter.floor_at(place, self.altimeter.relief.reach)
        return (
            INFINITY if face == NOWHERE else self.altimeter.relief.footing(face, place.point).height
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_at(self, spot: Spot, height: f64) -> Bool:
        return fabs(self.footing(spot).height - height) <= self.altimeter.relief.slack

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_on_floor(self, spot: Spot, height: f64) -> Bool:
        if self.altimeter is None or spot.cell == NOWHERE:
            return True
        height = self.floor_height(Place(spot.point, height))
        return height == INFINITY or self._is_at(spot, height)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def gathered_floor(self, place: Place) -> Bool:
        if self.altimeter is None:
            return True
        return self.is_on_floor(Spot(place.point, self.gathered_cell(place.point)), place.height)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_across_floors(self, start: Spot, aside: Vec, end: Spot) -> Bool:
        if not self.mesh.is_stacked:
            return False
        beside = lerp(start.point, aside, SIDESTEP_SHARE)
        face = self.altimeter.walk(self.altimeter.face_under(self.mesh, start), start.point, beside)
        face = self.altimeter.walk(face, beside, end.point)
        if not self.altimeter.relief.mesh.touches(face, end.point):
            return False
        return not self._is_at(end, self.altimeter.relief.footing(face, end.point).height)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def place_toward(self, start: Spot, end: Vec) -> Place:
        if self.altimeter is None:
            return Place(end, 0)
        face = self.altimeter.walk(self.altimeter.face_under(self.mesh, start), start.point, end)
        return Place(end, self.altimeter.relief.footing(face, end).height)

    @cython.cfunc
    def drape(self, walks: Stops, points: VecList, cells: IntList, radius: f64) -> Drape:
        return self.draper.drape(walks, points, cells, radius)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def gathered_cell(self, point: Vec) -> i32:
        return self._holder(self.spread, point, point)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _collect(self, point: Vec) -> cython.void:
        self.nearby.count = 0
        if self.mesh.index is None:
            self.tree.collect_at(point, self.tolerance, self.nearby, self.boxes)
        else:
            self.mesh.index.collect(
                0, extent_grown(Extent(point, point), self.tolerance), self.nearby
            )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def collect(self, extent: Extent) -> cython.void:
        """Leaves in `nearby` at least the faces that meet the extent."""
        self.nearby.count = 0
        if self.mesh.index is None:
            self.tree.collect_within(self.tree.root, extent, self.nearby)
        else:
            self.mesh.index.collect(0, extent, self.nearby)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def still_holds(self, spot: Spot) -> Bool:
        if self.mesh.is_stacked:  # its number may have gone to a face of another floor
            return False
        return 0 <= spot.cell < self.mesh.face_count and self.mesh.holds(spot.cell, spot.point, 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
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

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def gather(self, cell: i32, strip: Strip) -> i32:
        if self.mesh.is_stacked and self.mesh.touches(cell, strip.origin):
            return self.gather_ahead(cell, strip)
        return self._gather(cell, strip, -INFINITY)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def gather_ahead(self, cell: i32, strip: Strip) -> i32:
        """Never back toward the strip's line: round a corner, that can lead to another floor."""
        return self._gather(cell, strip, -2 * self.tolerance)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _gather(self, cell: i32, strip: Strip, back: f64) -> i32:
        self.walls.count = self.spread.count = 0
        self.seen.fit(self.mesh.face_count)
        self.seen.clear()
        self.seen.mark(cell)
        self.spread.push(cell)
        done: i32 = 0
        while done < self.spread.count:
            edge = 3 * self.spread.items[done]
            a = strip_coordinates(strip, self.mesh.start(edge))
            b = strip_coordinates(strip, self.mesh.start(edge + 1))
            c = strip_coordinates(strip, self.mesh.start(edge + 2))
            self._spread_over(edge, strip, a, b, back)
            self._spread_over(edge + 1, strip, b, c, back)
            self._spread_over(edge + 2, strip, c, a, back)
            done += 1
        return done

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _spread_over(self, edge: i32, strip: Strip, start: Vec, end: Vec, back: f64) -> cython.void:
        twin = self.mesh.edges[edge].twin
        if twin == WALL:
            if strip_touches(strip, start, end):
                self.walls.push(self.mesh.wall(edge))
        elif not self.seen.has(face_of(twin)) and strip_touches(strip, start, end):
            if back > -INFINITY and _leads_back(start, end, strip.length, back):
                return
            self.seen.mark(face_of(twin))
            self.spread.push(face_of(twin))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def gather_corners(self, cell: i32, strip: Strip) -> i32:
        if self.mesh.is_stacked:
            return self.gather(cell, strip)
        self.walls.count = self.spread.count = 0
        self.seen.fit(self.mesh.face_count)
        self.seen.clear()
        self.seen.mark(cell)
        for edge in range(3 * cell, 3 * cell + 3):
            left = strip_coordinates(strip, self.mesh.end(edge))
            right = strip_coordinates(strip, self.mesh.start(edge))
            self._note_corner(edge, strip, right)
            if self._leads_on(edge, strip, left, right):
                self.spread.push(self.mesh.edges[edge].twin)
        work: i32 = 1
        while self.spread.count > 0:
            work += self._run_along(self.spread.pop(), strip)
        return work

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _run_along(self, edge: i32, strip: Strip) -> i32:
        """From face to face, each with one new corner. Branches are left waiting in `spread`."""
        left = strip_coordinates(strip, self.mesh.start(edge))
        right = strip_coordinates(strip, self.mesh.end(edge))
        work: i32 = 0
        while not self.seen.has(face_of(edge)):
            self.seen.mark(face_of(edge))
            work += 1
            left_edge, right_edge = previous_edge(edge), next_edge(edge)
            apex = strip_coordinates(strip, self.mesh.start(left_edge))
            self._note_corner(left_edge, strip, apex)
            goes_right: Bool = self._leads_on(right_edge, strip, apex, right)
            if self._leads_on(left_edge, strip, left, apex):
                if goes_right:
                    self.spread.push(self.mesh.edges[right_edge].twin)
                edge, right = self.mesh.edges[left_edge].twin, apex
            elif goes_right:
                edge, left = self.mesh.edges[right_edge].twin, apex
            else:
                break
        return work

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _leads_on(self, edge: i32, strip: Strip, left: Vec, right: Vec) -> Bool:
        """Whether it is a portal that meets the strip. Most are settled before the full test."""
        if self.mesh.edges[edge].twin == WALL:
            return False
        if min(left.y, right.y) > strip.margin or max(left.y, right.y) < -strip.margin:
            return False
        is_level: Bool = min(left.x, right.x) >= 0 and max(left.x, right.x) <= strip.length
        return is_level or strip_touches(strip, left, right)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _note_corner(self, edge: i32, strip: Strip, place: Vec) -> cython.void:
        corner = cython.address(self.mesh.vertices[self.mesh.edges[edge].vertex])
        is_level: Bool = (place.x > 0) & (place.x < strip.length)
        if is_level & (fabs(place.y) <= strip.margin) & (corner.juts != 0):
            self.walls.push(self.mesh.wall(corner.wall))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def settle(self, spot: Spot) -> Spot:
        self.gather(spot.cell, Strip(spot.point, Vec(1, 0), 0, 2 * self.tolerance))
        if self.walls.count == 0:
            return spot
        self._collect(spot.point)
        for index in range(self.nearby.count):
            if self._is_far_side(self.nearby.items[index], spot.point):
                return Spot(self._inward(spot), spot.cell)
        return spot

    @cython.cfunc
    def add_far_sides(self, place: Place, cells: IntList) -> cython.void:
        spot = self.locate_at(place, place.point)
        if spot.cell == NOWHERE or not self.had_choice:
            return
        self.gather(spot.cell, Strip(spot.point, Vec(1, 0), 0, 2 * self.tolerance))
        for index in range(self.nearby.count):
            if self._is_far_side(self.nearby.items[index], spot.point):
                cells.push(self.nearby.items[index])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_far_side(self, face: i32, point: Vec) -> Bool:
        """Whether it touches the point, though the latest `gather` from there did not reach it."""
        return not self.seen.has(face) and self.mesh.touches(face, point)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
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

    @cython.ccall
    def has_cell(self, cell: i64) -> Bool:
        return 0 <= cell < self.mesh.face_count
