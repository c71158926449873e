"""Locating points on a mesh, and spreading from face to face to find nearby walls."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.arrays import IntList, Marks, as_vecs, zeroed
    from navkit.geometry.box_tree import BoxTree
    from navkit.geometry.extents import extent_grown
    from navkit.geometry.records import Extent, Strip, Vec, VecArray
    from navkit.geometry.sweeps import strip_coordinates, strip_touches
    from navkit.geometry.vectors import (
        add,
        along,
        clamp,
        distance,
        distance_squared,
        lerp,
        limited,
        orient,
        scale,
        sub,
    )
    from navkit.native import INFINITY, Bool, Ints, f64, i32, i64
    from navkit.navmesh.records import WALL
    from navkit.navmesh.triangles import Triangles, face_of
    from navkit.space.records import NOWHERE, Spot
    from navkit.space.surveyor import Surveyor

# How far, in tolerances, a point is kept off a wall that has ground on both sides.
HAIR = cython.declare(f64, 64)


@cython.cfunc
def tree_of_faces(mesh: Triangles) -> BoxTree:
    a, b, c = mesh.corners(np.arange(mesh.face_count))
    return BoxTree(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c))


@cython.final
@cython.cclass
class MeshSurveyor(Surveyor):
    mesh: Triangles
    tree: BoxTree
    nearby: IntList  # from the tree
    spread: IntList  # from the latest `gather`
    seen: Marks

    def __init__(self, mesh: Triangles, tree: BoxTree) -> None:
        Surveyor.__init__(self, mesh.tolerance)
        self.mesh, self.tree = mesh, tree
        self.nearby, self.spread = IntList(), IntList()
        self.seen = Marks(mesh.face_count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def locate(self, point: Vec, toward: Vec) -> Spot:
        self._collect(point)
        return Spot(point, self._holder(self.nearby, point, toward))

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
            self.tree.collect(self.tree.root, point, self.tolerance, self.nearby)
        else:
            self.mesh.index.collect(
                0, extent_grown(Extent(point, point), self.tolerance), self.nearby
            )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def still_holds(self, spot: Spot) -> Bool:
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
            self._spread_over(edge, strip, a, b)
            self._spread_over(edge + 1, strip, b, c)
            self._spread_over(edge + 2, strip, c, a)
            done += 1
        return done

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _spread_over(self, edge: i32, strip: Strip, start: Vec, end: Vec) -> cython.void:
        twin = self.mesh.edges[edge].twin
        if twin == WALL:
            if strip_touches(strip, start, end):
                self.walls.push(self.mesh.wall(edge))
        elif not self.seen.has(face_of(twin)) and strip_touches(strip, start, end):
            self.seen.mark(face_of(twin))
            self.spread.push(face_of(twin))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def settle(self, spot: Spot) -> Spot:
        self.gather(spot.cell, Strip(spot.point, Vec(1, 0), 0, 2 * self.tolerance))
        if self.walls.count == 0:
            return spot
        self._collect(spot.point)
        for index in range(self.nearby.count):
            face = self.nearby.items[index]
            if not self.seen.has(face) and self.mesh.touches(face, spot.point):
                return Spot(self._inward(spot), spot.cell)
        return spot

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
