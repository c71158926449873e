"""Retriangulates one small rectangle of a mesh, so that it agrees with the shapes there.

1. `Cavity` chooses the faces that overlap the rectangle.
2. `WallFinder` works out the walls inside, from the base mesh and the shapes.
3. `HoleFiller` triangulates the ground between those walls and the cavity's rim.
4. `Cavity` puts the new faces in place of the old, and `Refiner` adds the bottlenecks.
5. The dead ends, landmarks and quadtree are brought up to date.
"""

import numpy as np

from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.extents import as_extent
from navkit.geometry.half_edges import next_edge
from navkit.geometry.records import Extent
from navkit.geometry.spatial.quadtree import Quadtree
from navkit.geometry.vectors import same
from navkit.map.edit.footprints import Bounds
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import NOWHERE
from navkit.native import Bool, f64, i32, kernel
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.dead_ends import DeadEnds
from navkit.navmesh.building.hole_filling import HoleFiller, encode_outer_twin
from navkit.navmesh.building.refine import Refiner
from navkit.navmesh.edit.cavity import Cavity
from navkit.navmesh.edit.dead_end_updater import close_dead_ends, open_dead_ends
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.edit.landmark_updater import LandmarkUpdater
from navkit.navmesh.edit.layers import FloorLayer
from navkit.navmesh.edit.undo_log import MeshPatch, MeshUndoLog
from navkit.navmesh.edit.wall_finder import WallFinder
from navkit.navmesh.edit.winding_cavity import WindingCavity
from navkit.navmesh.records import GROUND_ON_LEFT, GROUND_ON_RIGHT, UNMEASURED, WALL
from navkit.navmesh.triangles import TriangleMesh, edge_stop
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.search.landmarks import Landmarks

# A local change takes time by the square of its segments. Past this, a rebuild is quicker.
MAX_SQUARED_SEGMENTS_PER_FACE = 400.0
FACES_IN_AN_EMPTY_BUILD = 400.0  # the fixed cost of a rebuild, counted in faces


@kernel
class Retriangulator:
    """Owns the scratch space for editing one mesh. Each change returns its undoing patch."""

    changes: DirtyFaceLog
    mesh: TriangleMesh
    base_query: MeshWallQuery  # on the base mesh that the shapes lie on
    landmark_updater: LandmarkUpdater
    landmarks: Landmarks
    shape_index: ShapeIndex  # the obstacles and other shapes
    index: Quadtree  # of the present faces; the mesh has it only while it is edited
    undo_log: MeshUndoLog
    layer: FloorLayer  # the floor that is being edited
    cavity: Cavity
    walls: WallFinder
    filler: HoleFiller
    refiner: Refiner

    def __init__(self, backend: MeshBackend, shape_index: ShapeIndex) -> None:
        self.mesh, self.landmarks, self.shape_index = backend.mesh, backend.landmarks, shape_index
        self.base_query, self.changes = (
            MeshWallQuery(backend.base_mesh, backend.tree),
            backend.changes,
        )
        self.landmark_updater = LandmarkUpdater(backend, self.base_query)
        self.undo_log = MeshUndoLog(self.mesh, self.landmarks)
        self.cavity, self.layer = Cavity(self.undo_log), FloorLayer(self.mesh)
        self.walls = WallFinder(self.base_query, shape_index, self.layer)
        self.filler = HoleFiller(self.walls.points, self.mesh.tolerance)
        self.refiner = Refiner(self.mesh)
        self.index = Quadtree(backend.base_bounds)
        for face in range(self.mesh.face_count):
            self.index.insert(face, self.mesh.extent(face))

    def layers_within(self, bounds: Bounds) -> list[int] | None:
        """A number for each floor in the bounds. See `FloorLayer`."""
        return self.layer.list_within(as_extent(bounds))

    def update_within(self, bounds: Bounds, layer: int | None = None) -> MeshPatch | None:
        """Retriangulate inside the bounds, and return the patch.

        Returns None, with nothing changed, if the bounds hold too much or rounding defeats it. A
        stacked mesh needs one of the `layers_within` those bounds.
        """
        extent = as_extent(bounds)
        if layer is not None:
            self.layer.choose(layer)
        self.cavity.choose(self.index, extent, self.layer)
        self.cavity.widen()
        self.walls.begin(extent)
        segments: f64 = self.walls.flags.count + self.cavity.faces.count
        faces = self.mesh.face_count + FACES_IN_AN_EMPTY_BUILD
        if segments * segments > MAX_SQUARED_SEGMENTS_PER_FACE * faces:
            return None
        is_flat: Bool = not self.mesh.is_stacked or self.cavity.lies_flat(extent, self.layer)
        if not ((is_flat and self._fill_cavity()) or self._fill_winding_cavity(extent)):
            return None
        self.undo_log.begin()
        if not self.cavity.refill(self.filler):
            self.undo_log.undo()
            return None
        self._measure()
        self.refiner.refine_logged_faces(self.undo_log)
        self._measure()
        if self.mesh.is_stacked and not self.layer.anchor(self.mesh, self.undo_log):
            self.undo_log.undo()
            return None
        self.undo_log.reshaped_faces = self.undo_log.logged_faces
        open_dead_ends(self.undo_log, self.refiner.waiting)
        close_dead_ends(self.undo_log)
        self._measure_new_vertices()
        return self._finish(True)

    def is_crowded(self, bounds: Bounds, most: i32) -> bool:
        """Whether over `most` faces or shapes lie in the bounds, or would without the shapes."""
        extent = as_extent(bounds)
        if self.index.count_within(0, extent, most) > most:
            return True
        self.base_query.collect(extent)
        shapes = self.shape_index.index.count_within(0, extent, most)
        return self.base_query.nearby.count // 2 + 4 * shapes > most

    def replace(self, fresh: TriangleMesh) -> MeshPatch:
        """Overwrite the whole mesh with a newly built one, and return the patch."""
        DeadEnds(fresh).label()
        self.undo_log.begin()
        self.undo_log.overwrite(fresh)
        self.landmarks.error_bounds.base[: fresh.vertex_count] = UNMEASURED
        self._measure_new_vertices()
        return self._finish(True)

    def reinstate(self, saved: TriangleMesh, steps: IntArray, error_bounds: IntArray) -> None:
        self.undo_log.begin()
        self.undo_log.overwrite(saved)
        self.landmarks.steps.base[: len(steps)] = steps
        self.landmarks.error_bounds.base[: len(error_bounds)] = error_bounds
        self._finish(True)

    def swap(self, patch: MeshPatch) -> MeshPatch:
        """Apply a patch, and return the patch that undoes that."""
        self.undo_log.begin()
        self.undo_log.apply(patch)
        return self._finish(patch.is_edited)

    def abandon(self) -> None:
        """Take back a change that an exception has cut short, if there is one."""
        if not self.undo_log.is_open:
            return
        self.undo_log.undo()
        self.undo_log.is_open = True  # until the indexes are whole again
        self.index.clear()
        for face in range(self.mesh.face_count):
            self.index.insert(face, self.mesh.extent(face))
        self.mesh.index = self.index if self.undo_log.is_edited else None
        self.changes.forget_all()
        self.undo_log.is_open = False

    @kernel(public=True)
    def allow_for_added_ground(self) -> None:
        self.landmark_updater.allow_for(self.shape_index.added_extent())

    def are_on_base(self, points: FloatArray) -> BoolArray:
        return np.not_equal(self.base_query.cells_at(points), NOWHERE)

    @kernel
    def _fill_cavity(self) -> Bool:
        """Triangulate the cavity in the filler, without touching the mesh. False on failure."""
        self.filler.front_count = 0
        for place in range(3 * self.cavity.faces.count):
            edge = self.cavity.edge_at(place)
            start, end, twin = (
                self.mesh.start(edge),
                self.mesh.end(edge),
                self.mesh.edges[edge].twin,
            )
            if twin == WALL:
                self.walls.keep_outside(start, end)
            elif self.cavity.is_rim(edge):
                first = self.walls.number_of(start)
                self.filler.add_front_edge(
                    first, self.walls.number_of(end), encode_outer_twin(twin)
                )
        return self._fill_between_walls()

    @kernel(gil=True)
    def _fill_winding_cavity(self, extent: Extent) -> Bool:
        """Like `_fill_cavity`, for a stacked mesh where that does not lie flat."""
        if not self.mesh.is_stacked:
            return False
        self.filler.front_count = 0
        self.cavity.choose(self.index, extent, self.layer)
        self.walls.begin(extent)
        winding = WindingCavity(self.cavity, self.walls, self.filler)
        return winding.cut_faces(extent) and self._fill_between_walls() and winding.finish()

    @kernel
    def _fill_between_walls(self) -> Bool:
        self.walls.find()
        for index in range(self.walls.candidate_count):
            candidate = self.walls.candidates[index]
            if candidate.flags & GROUND_ON_LEFT:
                self.filler.add_front_edge(candidate.start, candidate.end, WALL)
            if candidate.flags & GROUND_ON_RIGHT:
                self.filler.add_front_edge(candidate.end, candidate.start, WALL)
        return self.filler.fill()

    @kernel
    def _measure(self) -> None:
        """Renew the widths, wall links and reflex flags of all that the undo log lists."""
        for index in range(self.undo_log.logged_faces):
            face = self.undo_log.live_face(index)
            for edge in range(3 * face, edge_stop(face)):
                if self.mesh.edges[edge].twin == WALL:
                    self.undo_log.log_vertex(self.mesh.edges[edge].vertex)
                    self.undo_log.log_vertex(self.mesh.edges[next_edge(edge)].vertex)
                self.mesh.measure_edge(edge)
        for index in range(self.undo_log.logged_vertices):
            if self.undo_log.vertices[index].vertex < self.mesh.vertex_count:
                self.mesh.measure_corner(self.undo_log.vertices[index].vertex)

    @kernel
    def _measure_new_vertices(self) -> None:
        self.landmark_updater.begin()
        for index in range(self.undo_log.logged_vertices):
            vertex = self.undo_log.vertices[index].vertex
            if (
                vertex < self.mesh.vertex_count
                and self.landmarks.error_bounds[vertex] == UNMEASURED
            ):
                self.landmark_updater.measure(vertex)

    @kernel(gil=True)
    def _finish(self, is_edited: Bool) -> MeshPatch:
        """Tell the indexes what has changed, and return the patch."""
        self.mesh.index = self.index if is_edited else None
        for index in range(self.undo_log.reshaped_faces):
            self._update_index(self.undo_log.faces[index].face)
        for index in range(self.undo_log.logged_faces):
            self.changes.note(self.undo_log.faces[index].face, self.mesh.face_count)
        self.allow_for_added_ground()
        return self.undo_log.end()

    @kernel
    def _update_index(self, face: i32) -> None:
        if face < min(self.undo_log.face_count, self.mesh.face_count):
            indexed, extent = self.index.quad_items[face].extent, self.mesh.extent(face)
            if same(indexed.low, extent.low) and same(indexed.high, extent.high):
                return
        if face < self.undo_log.face_count:
            self.index.remove(face)
        if face < self.mesh.face_count:
            self.index.insert(face, self.mesh.extent(face))
