"""The mesh's faces cut into pieces that each lie in one area, made only where a query goes.

A face is cut when it is first needed, and forgotten when it or an area over it changes. Its pieces
follow from the present faces and areas alone, so they are only a cache: nothing of them is saved or
rolled back. Their numbers do depend on the past, so no result may depend on those.

Forbidden ground gets no pieces, so its borders are walls to whatever walks on the rest.
"""

from __future__ import annotations

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import (
    extent_grown,
    is_wholly_right,
)
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.geometry.vectors import (
    distance_squared,
    is_reflex,
    lerp,
    same,
)
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    INFINITY,
    Bool,
    Bytes,
    Ints,
    f64,
    i32,
    i64,
    kernel,
    reserve,
)
from navkit.navmesh.areas.border_index import BorderIndex, BorderLookup
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.areas.records import NO_GUIDE_MESH, ClearEndArray, GuidePlaceArray
from navkit.navmesh.areas.tile_cutter import TileCutter, tile_corner
from navkit.navmesh.areas.tiles import TiledMesh, tile_extent, tile_side
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import (
    ALL_RANKS,
    CUT,
    INSIDE_FACE,
    UNLINKED,
    WALL,
    Edge,
    FaceTile,
    Piece,
    PieceArray,
    Vertex,
)
from navkit.navmesh.triangles import TriangleMesh, nth_edge_of

NO_FAN = -1  # the `wall` of a piece's corner that has not been joined to its neighbours'


@kernel
class PieceMesh(TiledMesh):
    """The pieces. Each edge has a vertex slot of its own number; a fan of them agrees on one."""

    lookup: BorderLookup
    forbidding: Rates | None  # tells which areas get no pieces
    cutter: TileCutter
    pieces: PieceArray
    free_pieces: IntList
    source_edges: Ints  # by edge: the source edge that it lies on, or INSIDE_FACE
    junctions: Bytes  # by edge: whether its start is on a wall, or on more than two borders
    spans: ClearEndArray  # by edge, if it `is_wide`: see `clear_spans.py`
    other_spans: ClearEndArray  # OTHER_BODIES for each edge
    guide_places: GuidePlaceArray  # by edge, for its start: see `estimates.py`
    dirty_pieces: DirtyFaceLog  # those that have gone or lost a neighbour, for flow fields
    made: IntList  # scratch space, as is the next
    found: IntList

    def __init__(
        self,
        source: TriangleMesh,
        tree: BoxTree,
        changes: DirtyFaceLog,
        areas: BorderIndex,
        forbidding: Rates | None,
    ) -> None:
        TiledMesh.__init__(self, source, tree, changes, areas)
        self.forbidding, self.cutter = forbidding, TileCutter(self.tolerance)
        self.lookup, self.margin = BorderLookup(areas, self.cutter.reach), 4 * self.cutter.reach
        self.edges, self.vertices = zeroed("Edge", 0), zeroed("Vertex", 0)
        self.pieces, self.free_pieces = zeroed("Piece", 0), IntList()
        self.ranks = self.source_edges = zeroed("i32", 0)
        self.junctions, self.guide_places = zeroed("u8", 0), zeroed("GuidePlace", 0)
        self.spans = self.other_spans = zeroed("ClearEnd", 0)
        self.dirty_pieces, self.made, self.found = DirtyFaceLog(), IntList(), IntList()

    @kernel(inline=True)
    def corner(self, edge: i32) -> Vec:
        """The same as `start`, with one look-up fewer."""
        return self.vertices[edge].point

    # Finding pieces.

    @kernel
    def inner_location(self, location: Location) -> Location:
        return self.piece_near(location, 2 * self.cutter.reach)

    @kernel
    def outer_location(self, location: Location) -> Location:
        return Location(location.point, self.pieces[location.cell].face)

    @kernel
    def piece_near(self, location: Location, reach: f64) -> Location:
        """The point with the nearest piece of its face, or NOWHERE if none is within reach."""
        self.follow()
        return self.piece_among(location, reach, self.found)

    @kernel
    def piece_among(self, location: Location, reach: f64, found: IntList) -> Location:
        """`piece_near` with the caller's scratch space. Once all is cut, threads may share it."""
        nearest = Location(location.point, NOWHERE)
        if not 0 <= location.cell < self.source.face_count:
            return nearest
        point, least = self.source.nearest_in_face(location.cell, location.point), reach * reach
        found.count = 0
        self.collect(self.root_of(location.cell), extent_grown(Extent(point, point), reach), found)
        for index in range(found.count):
            if self.contains(found.items[index], point, 0):
                return Location(location.point, found.items[index])
        for index in range(found.count):
            miss = distance_squared(self.nearest_in_face(found.items[index], point), point)
            if miss <= least:
                nearest.cell, least = found.items[index], miss
        return nearest

    @kernel
    def collect(self, tile: i32, extent: Extent, found: IntList) -> None:
        """Append the pieces under a tile: at least those that overlap the extent."""
        own = self.tiles[tile]
        for side in range(3):
            if is_wholly_right(extent, tile_corner(own, side), tile_corner(own, side + 1)):
                return
        if self.open_tile(tile) != CUT:
            self.collect(self.tiles[tile].first_half, extent, found)
            self.collect(self.tiles[tile].second_half, extent, found)
            return
        piece = self.tiles[tile].first_piece
        while piece != NOWHERE:
            found.push(piece)
            piece = self.pieces[piece].following

    # Making pieces.

    @kernel
    def add_chords(self, tile: FaceTile) -> None:
        """Give the cutter what it must cut along."""
        self.lookup.list_borders(extent_grown(tile_extent(tile), self.margin))
        for index in range(self.lookup.borders.count):
            border = self.areas.borders[self.lookup.borders.items[index]]
            self.cutter.add_chord(border.start, border.end, INFINITY)

    @kernel
    def cut_tile(self, number: i32) -> None:
        tile = self.tiles[number]
        self.cutter.begin(tile)
        self.add_chords(tile)
        self.cutter.cut()
        self._make_room(self.face_count + self.cutter.corners.count // 3)
        self.made.count = 0
        for first in range(0, self.cutter.corners.count, 3):
            self.made.push(self._new_piece(tile.face, first))
        self.tiles[number].first_piece = NOWHERE
        for index in range(self.made.count):
            piece = self.made.items[index]
            if piece != NOWHERE:
                self.pieces[piece].following = self.tiles[number].first_piece
                self.tiles[number].first_piece = piece
                for local in range(3 * index, 3 * index + 3):
                    self._add_edge(tile, local)

    @kernel
    def _new_piece(self, face: i32, first: i32) -> i32:
        """A piece for the cutter's triangle that has this first edge; NOWHERE if forbidden."""
        across = lerp(self.cutter.corner(first + 1), self.cutter.corner(first + 2), 0.5)
        place = Position(lerp(self.cutter.corner(first), across, 0.5), 0)
        if self.is_stacked:
            place = self.source_query.place_of(Location(place.point, face))
        label: Piece = self.lookup.label_at(place)
        if self.forbidding is not None and self.forbidding.forbids(cython.address(label)):
            return NOWHERE
        piece: i32 = self.free_pieces.pop() if self.free_pieces.count > 0 else self.face_count
        label.face, self.face_count = face, max(self.face_count, piece + 1)
        self.pieces[piece], self.vertex_count = label, 3 * self.face_count
        return piece

    @kernel
    def _add_edge(self, tile: FaceTile, local: i32) -> None:
        """Store one of the cutter's edges. A part of a portal is as wide as the whole portal."""
        edge, twin = nth_edge_of(self.made, local), self.cutter.twins.items[local]
        width = self.cutter.width_of(local)
        side: i32 = INSIDE_FACE
        if twin != WALL:
            twin = (
                WALL if self.made.items[face_of(twin)] == NOWHERE else nth_edge_of(self.made, twin)
            )
        else:
            side, twin = tile_side(tile, self.cutter.side_under(local)), UNLINKED
        if side != INSIDE_FACE:
            width = min(width, self.source.edges[side].width)
        if twin == WALL or width < 0:
            twin, width = WALL, -1
        self.edges[edge], self.source_edges[edge] = Edge(edge, twin, width, 0, ALL_RANKS), side
        self.vertices[edge] = Vertex(self.cutter.corner(local), NO_FAN, edge, edge, False)
        if self.is_wide:
            self.spans[edge].radius = self.spans[edge].set_aside = 0
        self.guide_places[edge].serial = NO_GUIDE_MESH

    @kernel
    def _make_room(self, count: i64) -> None:
        if count <= self.pieces.shape[0]:
            return
        count *= 2
        reserve(self.ranks, count)
        reserve(self.edges, 3 * count)
        reserve(self.vertices, 3 * count)
        reserve(self.source_edges, 3 * count)
        reserve(self.spans, 3 * count * self.is_wide)
        reserve(self.junctions, 3 * count)
        reserve(self.guide_places, 3 * count)
        reserve(self.pieces, count)

    # Joining pieces.

    @kernel
    def complete(self, face: i32) -> None:
        if face < self.face_count and not self.pieces[face].is_complete:
            for edge in range(3 * face, 3 * face + 3):
                if self.vertices[edge].wall == NO_FAN:
                    self._join_fan(edge)
            self.pieces[face].is_complete = True

    @kernel
    def _join_fan(self, spoke: i32) -> None:
        """Link all the pieces round the start of an edge, and give them one vertex."""
        first = last = spoke
        while self.link(first) != WALL and next_edge(self.edges[first].twin) != spoke:
            first = next_edge(self.edges[first].twin)
        vertex = Vertex(self.vertices[first].point, first, first, first, False)
        if self.edges[first].twin == WALL:
            while self.link(previous_edge(last)) != WALL:
                last = self.edges[previous_edge(last)].twin
            vertex.before, vertex.after = previous_edge(last), next_edge(first)
            before, after = self.vertices[vertex.before].point, self.vertices[vertex.after].point
            vertex.is_reflex = is_reflex(before, vertex.point, after, self.tolerance)
        is_junction: Bool = self.edges[first].twin == WALL or self._count_borders(first) > 2
        edge = first
        while edge != WALL and self.vertices[edge].wall == NO_FAN:
            self.edges[edge].vertex, self.vertices[edge] = first, vertex
            self.junctions[edge] = is_junction
            edge = self.edges[previous_edge(edge)].twin

    @kernel
    def _count_borders(self, first: i32) -> i32:
        """How many edges part different ground, in a fan that goes all the way round."""
        edge: i32 = first
        count: i32 = 0
        while True:
            near = self.pieces[face_of(edge)]
            edge = self.edges[previous_edge(edge)].twin
            far = self.pieces[face_of(edge)]
            count += near.name != far.name or near.cost != far.cost or near.factor != far.factor
            if edge == first:
                return count

    @kernel(inline=True)
    def link(self, edge: i32) -> i32:
        """The edge's twin. The tile beyond it is cut if need be."""
        if self.edges[edge].twin == UNLINKED:
            self._find_twin(edge)
        return self.edges[edge].twin

    @kernel
    def _find_twin(self, edge: i32) -> None:
        start, end = self.vertices[edge].point, self.vertices[next_edge(edge)].point
        side, face = self.source_edges[edge], self.pieces[face_of(edge)].face
        beyond = face if side == INSIDE_FACE else face_of(self.source.edges[side].twin)
        tile = self.tile_beyond(beyond, start, end)
        piece = self.tiles[tile].first_piece
        while piece != NOWHERE:
            for other in range(3 * piece, 3 * piece + 3):
                if (
                    self.edges[other].twin == UNLINKED
                    and same(self.vertices[other].point, end)
                    and same(self.vertices[next_edge(other)].point, start)
                ):
                    self.edges[edge].twin, self.edges[other].twin = other, edge
                    return
            piece = self.pieces[piece].following
        self.edges[edge].twin, self.edges[edge].width = WALL, -1  # the ground beyond is forbidden

    # Forgetting pieces.

    @kernel
    def clear(self) -> None:
        TiledMesh.clear(self)
        self.face_count = self.vertex_count = self.free_pieces.count = 0
        self.dirty_pieces.forget_all()

    @kernel
    def free_pieces_of(self, tile: FaceTile) -> None:
        piece = tile.first_piece
        while piece != NOWHERE:
            self._free(piece)
            piece = self.pieces[piece].following

    @kernel
    def _free(self, piece: i32) -> None:
        for edge in range(3 * piece, 3 * piece + 3):
            self._part_fan(self.vertices[edge].wall)
        for edge in range(3 * piece, 3 * piece + 3):
            twin = self.edges[edge].twin
            self.edges[edge].twin, self.edges[edge].width = WALL, -1
            if twin >= 0:
                self.edges[twin].twin = UNLINKED
                self.dirty_pieces.note(face_of(twin), self.face_count)
        self.pieces[piece].face, self.pieces[piece].is_complete = NOWHERE, True
        self.free_pieces.push(piece)
        self.dirty_pieces.note(piece, self.face_count)

    @kernel(inline=True)
    def _part_fan(self, edge: i32) -> None:
        """Undo `_join_fan`, given the fan's first edge or NO_FAN."""
        while edge >= 0 and self.vertices[edge].wall != NO_FAN:
            self.vertices[edge] = Vertex(self.vertices[edge].point, NO_FAN, edge, edge, False)
            self.edges[edge].vertex, self.pieces[face_of(edge)].is_complete = edge, False
            edge = self.edges[previous_edge(edge)].twin
