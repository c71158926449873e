"""Brings a mesh up to date with the shapes on its floor, one small rectangle at a time."""

from typing import Any

import cython

from navkit.geometry.extents import as_extent
from navkit.geometry.quadtree import Quadtree
from navkit.geometry.vectors import same
from navkit.native import Bool, f64, i32, kernel
from navkit.navmesh.cavity import UNMEASURED, Cavity, outer_twin
from navkit.navmesh.change_log import ChangeLog
from navkit.navmesh.dead_ends import DeadEnds
from navkit.navmesh.decks import Deck
from navkit.navmesh.filling import Filler
from navkit.navmesh.gauge import LandmarkGauge
from navkit.navmesh.ground import MeshGround
from navkit.navmesh.journal import Journal, MeshPatch
from navkit.navmesh.new_walls import WallFinder
from navkit.navmesh.records import GROUND_ON_LEFT, GROUND_ON_RIGHT, WALL
from navkit.navmesh.refine import Refiner
from navkit.navmesh.regions import MeshRegions
from navkit.navmesh.survey import MeshSurveyor
from navkit.navmesh.triangles import Triangles, edge_stop, next_edge
from navkit.navmesh.wear import open_dead_ends, renew_worn_dead_ends
from navkit.search.records import LANDMARK_COUNT
from navkit.space.imprints import Imprints
from navkit.space.records import NOWHERE

# Mending takes time by the square of its segments. Past this, a whole build is sooner done.
SQUARED_SEGMENTS_PER_FACE = 400.0
FACES_IN_AN_EMPTY_BUILD = 400.0


@kernel
class Mender:
    """The floor is the mesh as it was built. Each change returns the patch that undoes it."""

    changes: ChangeLog
    mesh: Triangles
    floor: MeshSurveyor
    gauge: LandmarkGauge
    regions: MeshRegions
    imprints: Imprints
    index: Quadtree
    journal: Journal
    deck: Deck
    cavity: Cavity
    walls: WallFinder
    filler: Filler
    refiner: Refiner

    def __init__(self, ground: MeshGround, imprints: Imprints, whole: MeshGround) -> None:
        """The shapes lie on the floor of the `whole`, which may be the ground itself."""
        self.mesh, self.regions, self.imprints = ground.mesh, ground.regions, imprints
        self.floor, self.changes = MeshSurveyor(whole.floor, whole.tree), ground.changes
        self.gauge = LandmarkGauge(ground, MeshSurveyor(ground.floor, ground.tree))
        self.journal = Journal(self.mesh, self.regions.landmarks)
        self.cavity, self.deck = Cavity(self.journal), Deck(self.mesh)
        self.walls = WallFinder(self.floor, imprints, self.deck)
        self.filler = Filler(self.walls.points, self.mesh.tolerance)
        self.refiner = Refiner(self.mesh, self.journal)
        self.index = Quadtree(whole.floor_bounds)
        for face in range(self.mesh.face_count):
            self.index.insert(face, self.mesh.extent(face))

    def decks_within(self, bounds: Any) -> Any:
        return self.deck.list_within(as_extent(bounds))

    def mend(self, bounds: Any, heights: Any = None) -> Any:
        """None, with nothing changed, if there is too much in the bounds or rounding defeats it.

        A stacked mesh needs the `heights` of one of the `decks_within` those bounds.
        """
        extent = as_extent(bounds)
        if heights is not None:
            self.deck.low, self.deck.high = heights
        self.cavity.choose(self.index, extent, self.deck)
        if not self.walls.begin(extent):
            return None
        if self.mesh.is_stacked and not self.cavity.lies_flat(extent, self.deck):
            return None
        segments: f64 = self.walls.facts.count + self.cavity.faces.count
        faces = self.mesh.face_count + FACES_IN_AN_EMPTY_BUILD
        if segments * segments > SQUARED_SEGMENTS_PER_FACE * faces or not self._fill_cavity():
            return None
        self.journal.begin()
        if not self.cavity.refill(self.filler):
            self.journal.undo()
            return None
        self._measure()
        self.refiner.refine_noted()
        self._measure()
        if self.mesh.is_stacked and not self.deck.anchor(self.mesh, self.journal):
            self.journal.undo()
            return None
        self.journal.reshaped_faces = self.journal.noted_faces
        open_dead_ends(self.journal, self.refiner.waiting)
        renew_worn_dead_ends(self.journal)
        self._place_among_landmarks()
        return self._finish(True)

    def is_crowded(self, bounds: Any, most: i32) -> bool:
        """Whether over so many faces or shapes lie in the bounds, or would without those shapes."""
        extent = as_extent(bounds)
        if self.index.count_within(0, extent, most) > most:
            return True
        self.floor.collect(extent)
        shapes = self.imprints.index.count_within(0, extent, most)
        return self.floor.nearby.count // 2 + 4 * shapes > most

    def replace(self, fresh: Triangles) -> Any:
        DeadEnds(fresh).label()
        self.journal.begin()
        self.journal.overwrite(fresh)
        self.regions.landmarks.blurs.base[: fresh.vertex_count] = UNMEASURED
        self._place_among_landmarks()
        return self._finish(True)

    def reinstate(self, saved: Triangles, steps: Any, blurs: Any, wear: i32) -> None:
        self.journal.begin()
        self.journal.overwrite(saved)
        self.journal.wear = wear
        self.regions.landmarks.steps.base[: len(steps)] = steps
        self.regions.landmarks.blurs.base[: len(blurs)] = blurs
        self._finish(True)

    def copy(self, other: MeshGround) -> None:
        """Take up the edits of another ground with the same floor."""
        if other.mesh.index is not None:
            landmarks, count = other.regions.landmarks, other.mesh.vertex_count
            steps = landmarks.steps.base[: count * LANDMARK_COUNT]
            self.reinstate(other.mesh, steps, landmarks.blurs.base[:count], 0)

    def swap(self, patch: MeshPatch) -> Any:
        self.journal.begin()
        self.journal.apply(patch)
        return self._finish(patch.is_edited)

    @property
    def wear(self) -> int:
        return self.journal.wear

    def are_on_floor(self, points: Any) -> Any:
        return self.floor.cells_at(points) != NOWHERE

    @kernel
    def _fill_cavity(self) -> Bool:
        self.filler.shore_count = 0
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
                self.filler.add_shore(first, self.walls.number_of(end), outer_twin(twin))
        self.walls.find()
        for index in range(self.walls.stretch_count):
            stretch = self.walls.stretches[index]
            if stretch.facts & GROUND_ON_LEFT:
                self.filler.add_shore(stretch.start, stretch.end, WALL)
            if stretch.facts & GROUND_ON_RIGHT:
                self.filler.add_shore(stretch.end, stretch.start, WALL)
        return self.filler.fill()

    @kernel
    def _measure(self) -> None:
        for index in range(self.journal.noted_faces):
            face = self.journal.live_face(index)
            for edge in range(3 * face, edge_stop(face)):
                if self.mesh.edges[edge].twin == WALL:
                    self.journal.note_vertex(self.mesh.edges[edge].vertex)
                    self.journal.note_vertex(self.mesh.edges[next_edge(edge)].vertex)
                self.mesh.measure_edge(edge)
        for index in range(self.journal.noted_vertices):
            if self.journal.vertices[index].vertex < self.mesh.vertex_count:
                self.mesh.measure_corner(self.journal.vertices[index].vertex)

    @kernel
    def _place_among_landmarks(self) -> None:
        self.gauge.begin()
        for index in range(self.journal.noted_vertices):
            vertex = self.journal.vertices[index].vertex
            if (
                vertex < self.mesh.vertex_count
                and self.regions.landmarks.blurs[vertex] == UNMEASURED
            ):
                self.gauge.measure(vertex)

    @kernel(gil=True)
    def _finish(self, is_edited: Bool) -> MeshPatch:
        self.mesh.index = self.index if is_edited else cython.cast(Quadtree, None)
        for index in range(self.journal.reshaped_faces):
            self._refile(self.journal.faces[index].face)
            self.changes.note(self.journal.faces[index].face, self.mesh.face_count)
        self.regions.follow(self.journal)
        self.gauge.allow_for(self.imprints.paving())
        return self.journal.patch()

    @kernel
    def _refile(self, face: i32) -> None:
        if face < min(self.journal.face_count, self.mesh.face_count):
            filed, extent = self.index.filings[face].extent, self.mesh.extent(face)
            if same(filed.low, extent.low) and same(filed.high, extent.high):
                return
        if face < self.journal.face_count:
            self.index.remove(face)
        if face < self.mesh.face_count:
            self.index.insert(face, self.mesh.extent(face))
