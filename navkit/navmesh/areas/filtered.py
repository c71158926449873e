"""The parts of a search for a filter that forbids areas.

They work on the pieces, where forbidden ground is missing. But they take and give locations on the
mesh's own faces, because agents keep those, and the numbers of pieces do not last.
"""

from navkit.geometry.extents import extent_distance
from navkit.geometry.records import Strip, Vec
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, f64, i32, kernel
from navkit.navmesh.areas.piece_meshes import PieceMeshes, radius_class
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.tiles import tile_extent
from navkit.navmesh.connectivity import MeshRegions
from navkit.navmesh.records import CUT
from navkit.navmesh.search.nearest import NearestByDistance
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.scheduler.budget import Budget


@kernel
class FilteredWallQuery(MeshWallQuery):
    """A wall query to which the borders of forbidden areas are walls."""

    pieces: PieceMesh
    inner: MeshWallQuery  # on the pieces

    def __init__(self, pieces: PieceMesh) -> None:
        MeshWallQuery.__init__(self, pieces.source, pieces.source_query.tree)
        self.pieces, self.inner = pieces, MeshWallQuery(pieces, self.tree)
        self.walls = self.inner.walls

    @kernel
    def collect_at(self, point: Vec) -> None:
        MeshWallQuery.collect_at(self, point)
        count, self.nearby.count = self.nearby.count, 0
        for index in range(count):
            face = self.nearby.items[index]
            if self.mesh.touches(face, point) and self._is_allowed(Location(point, face)):
                self.nearby.push(face)

    @kernel(inline=True)
    def _is_allowed(self, location: Location) -> Bool:
        return self.pieces.piece_near(location, self.tolerance).cell != NOWHERE

    @kernel
    def still_holds(self, location: Location) -> Bool:
        return MeshWallQuery.still_holds(self, location) and self._is_allowed(location)

    @kernel
    def gather(self, cell: i32, strip: Strip) -> i32:
        start = self.pieces.inner_location(Location(strip.origin, cell))
        if start.cell == NOWHERE:
            start = self.pieces.piece_near(Location(strip.origin, cell), strip.margin)
        self.walls.count = self.inner.gathered.count = 0
        self.inner.origin.cell = NOWHERE
        work: i32 = 1 if start.cell == NOWHERE else self.inner.gather(start.cell, strip)
        self.origin = Location(strip.origin, NOWHERE if self.inner.origin.cell == NOWHERE else cell)
        for index in range(self.walls.count):
            self.walls.items[index].cell = self.pieces.pieces[self.walls.items[index].cell].face
        self.flood.restart()
        for index in range(self.inner.gathered.count):
            self.flood.add_face(self.pieces.pieces[self.inner.gathered.items[index]].face)
        return work

    @kernel
    def gather_corners(self, cell: i32, strip: Strip) -> i32:
        return self.gather(cell, strip)

    @kernel
    def gathered_cell(self, point: Vec) -> i32:
        piece = self.inner.gathered_cell(point)
        return NOWHERE if piece == NOWHERE else self.pieces.pieces[piece].face


@kernel
class FilteredRegions(MeshRegions):
    """Floods the pieces, since a forbidden area may part the ground within one face."""

    whole: MeshRegions  # heeds no area; what walls part needs no pieces cut
    meshes: PieceMeshes
    wide: PieceMesh  # for the radius last asked about
    wide_class: f64

    @kernel
    def compare(self, first: Location, second: Location, radius: f64, budget: Budget | None) -> i32:
        answer = self.whole.compare(first, second, radius, budget)
        if answer != 1:
            return answer
        if radius == 0:
            return self._compare_pieces(self.meshes.narrow, first, second, radius, budget)
        if radius_class(radius) != self.wide_class:
            self._widen(radius)
        return self._compare_pieces(self.wide, first, second, radius, budget)

    @kernel(takes_gil=True)
    def _widen(self, radius: f64) -> None:
        self.wide, self.wide_class = self.meshes.for_radius(radius), radius_class(radius)

    @kernel
    def _compare_pieces(
        self, mesh: PieceMesh, first: Location, second: Location, radius: f64, budget: Budget | None
    ) -> i32:
        first = mesh.inner_location(first)
        second = mesh.inner_location(second)
        if NOWHERE in (first.cell, second.cell):
            return 0
        return self.compare_on(mesh, mesh.revision, first, second, radius, budget)


@kernel
class FilteredNearest(NearestByDistance):
    """Goes on from each face down to its pieces. A tile's node is the complement of its number."""

    pieces: PieceMesh

    def __init__(self, regions: MeshRegions, wall_query: FilteredWallQuery) -> None:
        NearestByDistance.__init__(self, regions, wall_query, ClearPointFinder(wall_query.inner))
        self.mesh = self.pieces = wall_query.pieces

    @kernel
    def visit(self, face: i32) -> i32:
        self.pieces.follow()
        self._push_tile(self.pieces.root_of(face))
        return 1

    @kernel(inline=True)
    def _push_tile(self, tile: i32) -> None:
        self.push(extent_distance(tile_extent(self.pieces.tiles[tile]), self.origin.point), ~tile)

    @kernel
    def expand(self, node: i32) -> i32:
        if node >= 0:
            return NearestByDistance.expand(self, node)
        if self.pieces.open_tile(~node) != CUT:
            self._push_tile(self.pieces.tiles[~node].first_half)
            self._push_tile(self.pieces.tiles[~node].second_half)
            return 1
        work: i32 = 1
        piece = self.pieces.tiles[~node].first_piece
        while piece != NOWHERE:
            work += self.try_face(piece, self.origin.point, 0)
            piece = self.pieces.pieces[piece].following
        return work
