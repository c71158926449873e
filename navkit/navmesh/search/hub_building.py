"""Computes a mesh's hub labels, which is the work of `prepare()`.

This follows Euclidean hub labelling (Du, Shen and Cheema, 2023), with faces in place of the paper's
grid cells. There are three steps, and each can pause:

1. Flood both shadows of every reflex corner, to find what it sees.
2. Compute hub labels on the corners' visibility graph.
3. Give each face the entries of the corners that see it, less those that `HubPruner` drops. A large
   face with many entries is cut into pieces.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.vectors import (
    distance_squared,
    lerp,
    orient,
)
from navkit.map.backend import Precomputation
from navkit.map.records import LEFT, RIGHT
from navkit.native import Bool, f64, i32, i64, kernel
from navkit.navmesh.building.landmarks import SMALL_MAP_FACES
from navkit.navmesh.records import FacePiece, FacePieceArray
from navkit.navmesh.search.hub_labels import FaceLabels
from navkit.navmesh.search.hub_pruning import HubPruner, corner_of
from navkit.navmesh.search.visibility import CornerVisibility
from navkit.navmesh.triangles import TriangleMesh
from navkit.scheduler.budget import Budget
from navkit.search.hub_labels.building import LABELS_PER_NODE, PrunedLabelling
from navkit.search.landmarks import Landmarks

# A map that exceeds either of these is left unprepared, as very open maps with very many small
# obstacles are.
MAX_RAW_VIEWS_PER_FACE: i64 = 600
MAX_PREPARED_FACES: i64 = 100_000
MAX_WAITING_PIECES = 32  # bounds how often one face is cut
# A piece is cut if its area is this many times the mean face's, and a query there would read
# `MAX_SURPLUS_ENTRIES` more entries than the piece has hubs.
LARGE_PIECE = 2.0
MAX_SURPLUS_ENTRIES = 250
ENTRIES_PER_VIEW = 4  # reading a view takes as long as reading this many entries
CUTTING_BYTES_PER_FACE: i64 = 8000  # nothing is cut while the tables take more


@kernel
class HubLabelBuilder(Precomputation):
    """The resumable task. Its labels are in `result`, unless it `has_failed`."""

    mesh: TriangleMesh
    visibility: CornerVisibility
    shadows: i32  # how many shadows have been flooded, two for each corner
    labelling: PrunedLabelling
    result: FaceLabels
    pruner: HubPruner
    listed: i32  # how many corners have had their entries listed
    faces: i32  # how many faces have been started
    waiting: FacePieceArray  # a stack of the current face's pieces that have no label yet
    waiting_count: i32
    large_area: f64  # twice the area above which a piece may be cut, as `orient` gives areas
    has_failed: Bool  # whether the tables would be too large

    def __init__(self, mesh: TriangleMesh, landmarks: Landmarks, extent: f64) -> None:
        self.mesh = mesh
        self.has_failed = mesh.face_count > MAX_PREPARED_FACES
        if self.has_failed:
            return
        room = mesh.face_count + 2 * SMALL_MAP_FACES
        self.visibility = CornerVisibility(mesh, landmarks, room * MAX_RAW_VIEWS_PER_FACE)
        corner_count = self.visibility.corners.shape[0]
        self.labelling = PrunedLabelling(
            self.visibility.graph, corner_count, extent, LABELS_PER_NODE
        )
        self.result = FaceLabels(mesh, self.visibility.corners, self.labelling.result, room)
        self.pruner, self.waiting = (
            HubPruner(mesh, self.result),
            zeroed("FacePiece", MAX_WAITING_PIECES),
        )
        for edge in range(0, 3 * mesh.face_count, 3):
            self.large_area += orient(mesh.start(edge), mesh.start(edge + 1), mesh.start(edge + 2))
        self.large_area *= LARGE_PIECE / max(mesh.face_count, 1)

    @kernel(gil=True)
    def progress(self) -> f64:
        if self.has_failed:
            return 1
        corners: f64 = self.visibility.corners.shape[0] + 1.0
        labelled = self.labelling.progress()
        return (
            0.15 * self.shadows / corners + 0.2 * labelled + 0.5 * self.faces / self.mesh.face_count
        )

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if not self.has_failed and not (
            self._find_visibility(budget) and self.labelling.advance(budget)
        ):
            return self.has_failed
        self.has_failed = self.has_failed or self.labelling.has_failed
        while not self.has_failed and (self.faces < self.mesh.face_count or self.waiting_count > 0):
            if budget.is_spent():
                return False
            if self.listed < self.visibility.corners.shape[0]:
                budget.spend(self.pruner.list_entries(self.listed, self.labelling.dijkstra))
                self.listed += 1
            else:
                budget.spend(self._label(self._next_piece()))
        return True

    @kernel
    def _find_visibility(self, budget: Budget) -> Bool:
        while self.visibility.graph.stops.count <= self.visibility.corners.shape[0]:
            self.has_failed = self.visibility.is_full()
            if self.has_failed or budget.is_spent() or not self.visibility.advance(budget):
                return False
            corner = self.shadows // 2
            if corner == self.visibility.graph.stops.count:
                self.visibility.graph.end_node()
            if corner < self.visibility.corners.shape[0]:
                turn: i32 = RIGHT if self.shadows % 2 else LEFT
                self.visibility.begin_shadow(corner, turn)
                self.shadows += 1
            budget.spend(1)
        self.has_failed = self.visibility.is_full()
        return not self.has_failed

    @kernel
    def _next_piece(self) -> FacePiece:
        if self.waiting_count > 0:
            self.waiting_count -= 1
            return self.waiting[self.waiting_count]
        self.faces += 1
        return self.pruner.take_face(self.faces - 1, self.visibility)

    @kernel
    def _label(self, piece: FacePiece) -> i64:
        """Prune the piece's entries, then store them or cut it. Returns the work done."""
        work = self.pruner.prune(piece)
        piece.first_view, piece.stop_view = piece.stop_view, self.pruner.view_count
        if self.pruner.is_full:
            self.has_failed = True
        elif self._is_worth_cutting(piece):
            self._cut(piece)
        else:
            self._keep(piece)
        return work

    @kernel(inline=True)
    def _is_worth_cutting(self, piece: FacePiece) -> Bool:
        """Most queries fall in the few large faces, which also have the most to read."""
        ways = self.pruner.entry_count - self.pruner.views[piece.first_view - 1].extra
        surplus = (
            ways - self.pruner.hub_count + ENTRIES_PER_VIEW * (piece.stop_view - piece.first_view)
        )
        return (
            surplus > MAX_SURPLUS_ENTRIES
            and orient(piece.a, piece.b, piece.c) > self.large_area
            and self.result.size() < CUTTING_BYTES_PER_FACE * (self.faces + SMALL_MAP_FACES)
            and self.waiting_count + 2 <= MAX_WAITING_PIECES
        )

    @kernel
    def _cut(self, piece: FacePiece) -> None:
        """Halve the piece, from the middle of its longest side to the opposite corner."""
        a, b, c = piece.a, piece.b, piece.c
        for _ in range(2):
            if distance_squared(b, c) < max(distance_squared(a, b), distance_squared(c, a)):
                a, b, c = b, c, a
        middle = lerp(b, c, 0.5)
        left = self.result.add_cut(piece.branch, a, middle)
        first, stop = piece.first_view, piece.stop_view
        self.waiting[self.waiting_count] = FacePiece(a, middle, c, first, stop, left, False)
        self.waiting[self.waiting_count + 1] = FacePiece(a, b, middle, first, stop, left + 1, False)
        self.waiting_count += 2

    @kernel
    def _keep(self, piece: FacePiece) -> None:
        """Store the piece's views and entries in the result."""
        first = self.pruner.views[piece.first_view - 1].extra
        self.has_failed = (
            self.result.way_count + self.pruner.entry_count - first >= self.result.ways.shape[0]
            or self.result.view_count + piece.stop_view - piece.first_view
            > self.result.views.shape[0]
        )
        if self.has_failed:
            return
        for index in range(piece.first_view, piece.stop_view):
            view = self.pruner.views[index]
            for number in range(self.pruner.views[index - 1].extra, view.extra):
                entry = self.pruner.entries[number]
                way = self.result.hubs.pack(entry.cost, entry.hub)
                self.result.ways[self.result.way_count] = way
                self.result.way_count += 1
            view.corner, view.extra = corner_of(view), self.result.way_count
            self.result.views[self.result.view_count] = view
            self.result.view_count += 1
        self.result.end_piece(piece.branch)
