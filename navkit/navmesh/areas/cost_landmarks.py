"""Measures what it costs to get from each landmark to every piece of the base mesh.

The plain landmarks know only lengths, which say little where ground is costly, and less where some
is cheap. Obstacles and costlier areas only add to these costs, so they stay a lower bound.

The work comes in short steps, which are the same on every run. Each method that returns a `bool`
takes one step, and says whether that was the last.
"""

import itertools

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.half_edges import face_of
from navkit.geometry.scratch import untouched
from navkit.geometry.vectors import clamp, distance
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, Ints, Readable, f64, i32, i64, kernel
from navkit.navmesh.areas.astar import AreaAStar
from navkit.navmesh.areas.border_index import BorderIndex
from navkit.navmesh.areas.estimates import CostGuide, GuideMesh
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.areas.records import GUIDE_LANDMARKS, WORK_PER_GUIDE_STEP
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.connectivity import RegionForest
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import CUT
from navkit.scheduler.budget import Budget
from navkit.search.landmarks import LANDMARK_STEPS, LandmarkPicker

PIECES_CUT_PER_STEP = 32
PIECES_NUMBERED_PER_STEP = 128
VERTICES_PER_STEP = 512
FLOOD_SLOTS = 32.0  # how many slots span the map
FLOOD_WORK_PER_PIECE: i64 = 64  # a flood is cut short after this much...
FLOOD_WORK_ON_ANY_MAP: i64 = 64_000  # ...and this much more

_serials = itertools.count(1)


@kernel(public=True)
def pay_for_step(budget: Budget) -> None:
    budget.spend(WORK_PER_GUIDE_STEP)


@kernel
class GuideMeshCutter:
    """Makes a `GuideMesh`, and lists what a flood needs to know about its vertices."""

    backend: MeshBackend
    mesh: GuideMesh
    tiles: IntList  # a stack of those that are still to be opened
    faces_begun: i32
    pieces_numbered: i32
    corners: IntList  # by the guide's vertex: its number among the pieces, which is an edge
    regions: IntList  # by the guide's vertex: the face that names its connected region

    def __init__(self, backend: MeshBackend, areas: BorderIndex) -> None:
        """No area in the index may be forbidden."""
        self.backend, self.mesh = backend, GuideMesh()
        self.mesh.pieces = PieceMesh(backend.base_mesh, backend.tree, DirtyFaceLog(), areas, None)
        self.mesh.serial = next(_serials)
        self.tiles, self.corners, self.regions = IntList(), IntList(), IntList()

    def cut(self) -> bool:
        pieces = self.mesh.pieces
        pieces.follow()
        stop = pieces.face_count + PIECES_CUT_PER_STEP
        while pieces.face_count < stop:
            if self.tiles.count == 0:
                if self.faces_begun == pieces.source.face_count:
                    self.mesh.vertices = untouched("i32", 3 * pieces.face_count)
                    return True
                self.tiles.push(pieces.root_of(self.faces_begun))
                self.faces_begun += 1
            tile = self.tiles.pop()
            if pieces.open_tile(tile) != CUT:
                self.tiles.push(pieces.tiles[tile].first_half)
                self.tiles.push(pieces.tiles[tile].second_half)
        return False

    def number(self) -> bool:
        pieces, first = self.mesh.pieces, self.pieces_numbered
        forest: RegionForest = self.backend.forest
        self.pieces_numbered = min(first + PIECES_NUMBERED_PER_STEP, pieces.face_count)
        for piece in range(first, self.pieces_numbered):
            pieces.complete(piece)
            for edge in range(3 * piece, 3 * piece + 3):
                corner = pieces.edges[edge].vertex
                number = self.mesh.vertices[corner]
                if number >= self.corners.count or self.corners.items[number] != corner:
                    number = self.mesh.vertices[corner] = self.corners.count
                    self.corners.push(corner)
                    self.regions.push(forest.region(pieces.pieces[piece].face, 0))
                self.mesh.vertices[edge] = number
        self.mesh.vertex_count = self.corners.count
        return self.pieces_numbered == pieces.face_count


@kernel
class GuideMeasurer:
    """Fills a `CostGuide`. Each connected region has landmarks of its own, in the same floods."""

    guide: Readable[CostGuide]
    pieces: PieceMesh
    corners: Ints  # see `GuideMeshCutter`, as for the next
    regions: Ints
    picker: LandmarkPicker
    search: AreaAStar
    landmark: i32  # the one that is being measured; -1 until the first has been picked
    vertices_done: i32  # by `record`
    allowance: i64  # the work that the flood may still do

    def __init__(self, cutter: GuideMeshCutter, rates: Rates, max_rate: f64) -> None:
        """No ground may cost more than `max_rate`."""
        walks = cutter.backend.base_landmarks
        self.guide = CostGuide(cutter.mesh, rates, walks.step * LANDMARK_STEPS * max_rate)
        self.pieces, self.landmark = cutter.mesh.pieces, -1
        self.corners, self.regions = cutter.corners.items, cutter.regions.items
        self.picker = LandmarkPicker(cutter.corners.count, self.pieces.source.face_count)
        self.search = AreaAStar(self.pieces, walks)
        self.search.set_rates(rates)
        self.search.flooded = untouched("f64", 3 * self.pieces.face_count)

    def begin_flood(self) -> None:
        tree = self.pieces.source_query.tree
        bounds = tree.nodes[tree.root]
        self.search.begin_flood(distance(bounds.low, bounds.high) / FLOOD_SLOTS)
        for vertex in range(self.guide.mesh.vertex_count):
            if self.picker.furthest[self.regions[vertex]] == vertex:
                corner = self.corners[vertex]
                self.search.push_start(Location(self.pieces.corner(corner), face_of(corner)))
        self.picker.next_round()
        self.landmark += 1
        self.allowance = FLOOD_WORK_PER_PIECE * self.pieces.face_count + FLOOD_WORK_ON_ANY_MAP

    def flood(self) -> bool:
        self.allowance -= WORK_PER_GUIDE_STEP
        return self.search.advance(Budget(WORK_PER_GUIDE_STEP)) or self.allowance <= 0

    def record(self) -> bool:
        """Store the flood's costs, and pick the next landmark. Call it before the first flood too.

        If the flood was cut short, costs that are capped there are still lower bounds.
        """
        first, count = self.vertices_done, self.guide.mesh.vertex_count
        stop = min(first + VERTICES_PER_STEP, count)
        reached = clamp(self.search.least_key(), 0, self.guide.step * LANDMARK_STEPS)
        for vertex in range(first, stop):
            corner = self.corners[vertex]
            point = self.pieces.corner(corner)
            score = point.x + point.y  # this puts the first landmark in a corner of the map
            if self.landmark >= 0:
                score = min(self.search.flooded[corner], reached)
                index: i64 = cython.cast(i64, vertex) * GUIDE_LANDMARKS + self.landmark
                self.guide.steps[index] = cython.cast(i32, score / self.guide.step)
                if self._is_dear(face_of(corner)):  # or all the landmarks would end up in the lava
                    score = 0
            self.picker.note(vertex, self.regions[vertex], score)
            self.search.flooded[corner] = INFINITY
        self.vertices_done = stop % count
        return stop == count

    @kernel(inline=True)
    def _is_dear(self, piece: i32) -> Bool:
        return self.guide.rates.of(cython.address(self.pieces.pieces[piece])) > 1
