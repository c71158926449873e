"""The mesh's faces cut into pieces that each lie in one area, made only where a query goes.

A face is cut when it is first needed, and forgotten when it or an area over it changes. Its pieces
follow from the present faces and areas alone, so they are only a cache: nothing of them is saved or
rolled back. Their numbers do depend on the past, so no result may depend on those.

Forbidden ground gets no pieces, so its borders are walls to whatever walks on the rest. A face with
many borders in it is first halved into tiles, so that each cut is short. Whether a side is halved
follows from that side alone, so neighbours agree.
"""

from __future__ import annotations

import cython

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.extents import (
    extent_around,
    extent_grown,
    extent_including,
    extents_overlap,
    is_wholly_right,
)
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.geometry.vectors import (
    add,
    distance_squared,
    dot,
    is_reflex,
    lerp,
    manhattan_norm,
    orient,
    same,
    scale,
    sub,
)
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    INFINITY,
    Bool,
    Bytes,
    Ints,
    Readable,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    reserve,
)
from navkit.navmesh.areas.border_index import REMEMBERED_CHANGES, BorderIndex, BorderLookup
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.areas.records import NO_GUIDE_MESH, ClearEndArray, GuidePlaceArray
from navkit.navmesh.areas.tile_cutter import TileCutter, tile_corner
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import (
    ALL_RANKS,
    CUT,
    INSIDE_FACE,
    UNCUT,
    UNLINKED,
    WALL,
    Edge,
    FaceTile,
    FaceTileArray,
    Piece,
    PieceArray,
    Vertex,
)
from navkit.navmesh.triangles import TriangleMesh, face_of, next_edge, nth_edge_of, previous_edge
from navkit.navmesh.wall_query import MeshWallQuery

# A side is halved if its bounding box holds more borders than this, each under a quarter its size.
MAX_BORDERS_BY_A_SIDE = 24
MAX_CHANGES_FOLLOWED = 4096  # of faces. With more, starting afresh is quicker
NO_FAN = -1  # the `wall` of a piece's corner that has not been joined to its neighbours'


@kernel(inline=True)
def tile_extent(tile: FaceTile) -> Extent:
    return extent_including(extent_around(tile.a, tile.b), tile.c)


@kernel(inline=True)
def tile_side(tile: FaceTile, side: i32) -> i32:
    return (
        tile.first_side if side % 3 == 0 else tile.second_side if side % 3 == 1 else tile.third_side
    )


@kernel(inline=True)
def side_middle(tile: FaceTile, side: i32) -> Vec:
    """The same to the bit in both directions."""
    return scale(add(tile_corner(tile, side), tile_corner(tile, side + 1)), 0.5)


@kernel
class PieceMesh(TriangleMesh):
    """The pieces. Each edge has a vertex slot of its own number; a fan of them agrees on one."""

    source: TriangleMesh  # the mesh that is cut
    source_query: MeshWallQuery
    areas: BorderIndex
    lookup: BorderLookup
    forbidding: Rates | None  # tells which areas get no pieces
    margin: f64  # a tile's pieces depend on walls and areas up to this far from it
    cutter: TileCutter
    changes: DirtyFaceLog  # the source mesh's
    changes_seen: i64  # how many of its entries have been followed
    area_changes_seen: i64
    is_torn: Bool  # memory ran out during a change, so nothing can be trusted
    tiles: FaceTileArray
    tile_count: i32
    free_tiles: IntList
    roots: Ints  # by source face: its tile
    has_root: Marks
    pieces: PieceArray
    free_pieces: IntList
    source_edges: Ints  # by edge: the source edge that it lies on, or INSIDE_FACE
    junctions: Bytes  # by edge: whether its start is on a wall, or on more than two borders
    spans: ClearEndArray  # by edge: see `clear_spans.py`
    guide_places: GuidePlaceArray  # by edge, for its start: see `estimates.py`
    dirty_pieces: DirtyFaceLog  # those that have gone or lost a neighbour, for flow fields
    revision: Readable[i64]  # grows when pieces go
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
        self.source, self.source_query, self.changes = source, MeshWallQuery(source, tree), changes
        self.tolerance, self.is_stacked = self.source.tolerance, self.source.is_stacked
        self.areas, self.forbidding, self.is_lazy = areas, forbidding, True
        self.cutter = TileCutter(self.tolerance)
        self.lookup, self.margin = BorderLookup(areas, self.cutter.reach), 4 * self.cutter.reach
        self.edges, self.vertices = zeroed("Edge", 0), zeroed("Vertex", 0)
        self.tiles, self.pieces = zeroed("FaceTile", 0), zeroed("Piece", 0)
        self.ranks = self.roots = self.source_edges = zeroed("i32", 0)
        self.junctions = zeroed("u8", 0)
        self.guide_places = zeroed("GuidePlace", 0)
        self.spans, self.has_root, self.dirty_pieces = (
            zeroed("ClearEnd", 0),
            Marks(0),
            DirtyFaceLog(),
        )
        self.free_tiles, self.free_pieces = IntList(), IntList()
        self.made, self.found, self.is_torn = IntList(), IntList(), True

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

    @kernel
    def root_of(self, face: i32) -> i32:
        """The tile of a whole face."""
        if not self.has_root.has(face):
            tile = self._new_tile(self._whole_face(face))
            self.roots[face] = tile
            self.has_root.mark(face)
        return self.roots[face]

    @kernel
    def _whole_face(self, face: i32) -> FaceTile:
        edge, anchor = 3 * face, self.source.anchor_of(face)
        walls: i32 = 0
        for side in range(3):
            walls |= (self.source.edges[edge + side].twin == WALL) << side
        a, b, c = self.source.start(edge), self.source.start(edge + 1), self.source.start(edge + 2)
        return FaceTile(
            a, b, c, edge, edge + 1, edge + 2, face, UNCUT, 0, 0, NOWHERE, walls, anchor
        )

    @kernel
    def _new_tile(self, tile: FaceTile) -> i32:
        reserve(self.tiles, self.tile_count + 1)
        number: i32 = self.free_tiles.pop() if self.free_tiles.count > 0 else self.tile_count
        self.tiles[number], self.tile_count = tile, max(self.tile_count, number + 1)
        return number

    # Making pieces.

    @kernel
    def open_tile(self, tile: i32) -> i32:
        """Halve or cut the tile unless that has been done, and return its state."""
        if self.tiles[tile].state == UNCUT:
            state = self._crowded_side(self.tiles[tile])
            if state == CUT:
                self._cut(tile)
            else:
                self._halve(tile, state)
            self.tiles[tile].state = state
        return self.tiles[tile].state

    @kernel
    def _crowded_side(self, tile: FaceTile) -> i32:
        """The longest side that is to be halved, or CUT if none is."""
        crowded: i32 = CUT
        longest = 0.0
        for side in range(3 if self._is_crowded(tile_extent(tile)) else 0):
            start, end = tile_corner(tile, side), tile_corner(tile, side + 1)
            if distance_squared(start, end) > longest and self._is_crowded(
                extent_around(start, end)
            ):
                crowded, longest = side, distance_squared(start, end)
        return crowded

    @kernel(inline=True)
    def _is_crowded(self, extent: Extent) -> Bool:
        size = manhattan_norm(sub(extent.high, extent.low)) / 4 - 1024 * self.tolerance
        return (
            self.areas.count_borders(0, extent, size, MAX_BORDERS_BY_A_SIDE) > MAX_BORDERS_BY_A_SIDE
        )

    @kernel
    def _halve(self, tile: i32, side: i32) -> None:
        whole = half = self.tiles[tile]
        half.a, half.b = tile_corner(whole, side), side_middle(whole, side)
        half.c, half.first_side = tile_corner(whole, side + 2), tile_side(whole, side)
        half.second_side, half.third_side = INSIDE_FACE, tile_side(whole, side + 2)
        first = self._new_tile(half)
        half.a, half.b = half.b, tile_corner(whole, side + 1)
        half.second_side, half.third_side = tile_side(whole, side + 1), INSIDE_FACE
        second = self._new_tile(half)
        self.tiles[tile].first_half, self.tiles[tile].second_half = first, second

    @kernel
    def add_chords(self, tile: FaceTile) -> None:
        """Give the cutter what it must cut along."""
        self.lookup.list_borders(extent_grown(tile_extent(tile), self.margin))
        for index in range(self.lookup.borders.count):
            border = self.areas.borders[self.lookup.borders.items[index]]
            self.cutter.add_chord(border.start, border.end, INFINITY)

    @kernel
    def _cut(self, number: i32) -> None:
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
        self.spans[edge].radius, self.guide_places[edge].serial = 0, NO_GUIDE_MESH

    @kernel
    def _make_room(self, count: i64) -> None:
        if count <= self.pieces.shape[0]:
            return
        count *= 2
        reserve(self.ranks, count)
        reserve(self.edges, 3 * count)
        reserve(self.vertices, 3 * count)
        reserve(self.source_edges, 3 * count)
        reserve(self.spans, 3 * count)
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
        tile = self.root_of(face if side == INSIDE_FACE else face_of(self.source.edges[side].twin))
        while self.open_tile(tile) != CUT:
            tile = self._half_right_of(self.tiles[tile], start, end)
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

    @kernel(inline=True)
    def _half_right_of(self, tile: FaceTile, start: Vec, end: Vec) -> i32:
        middle, apex = side_middle(tile, tile.state), tile_corner(tile, tile.state + 2)
        aside = orient(middle, apex, start) + orient(middle, apex, end)
        if fabs(aside) <= self.tolerance * manhattan_norm(sub(apex, middle)) / 16:
            aside = dot(sub(start, end), sub(apex, middle))
        return tile.first_half if aside > 0 else tile.second_half

    # Forgetting pieces.

    @kernel(inline=True)
    def follow(self) -> None:
        """Forget what edits have outdated. Call it before using any piece."""
        if (
            self.changes_seen != self.changes.total()
            or self.area_changes_seen != self.areas.change_count
            or self.is_torn
        ):
            self._catch_up()

    @kernel
    def _catch_up(self) -> None:
        first = self.changes_seen - self.changes.forgotten
        is_lost: Bool = (
            self.is_torn
            or first < max(self.changes.faces.count - MAX_CHANGES_FOLLOWED, 0)
            or self.areas.change_count - self.area_changes_seen > REMEMBERED_CHANGES
        )
        self.is_torn = True
        reserve(self.roots, self.source.face_count)
        self.has_root.fit(self.source.face_count)
        if is_lost:
            self.clear()
        else:
            for index in range(first, self.changes.faces.count):
                self._forget_if_changed(self.changes.faces.items[index])
            for change in range(self.area_changes_seen, self.areas.change_count):
                self._forget_round(self.areas.changes[change % REMEMBERED_CHANGES])
        self.changes_seen, self.area_changes_seen = self.changes.total(), self.areas.change_count
        self.is_torn = False

    @kernel
    def clear(self) -> None:
        self.has_root.clear()
        self.face_count = self.vertex_count = self.tile_count = 0
        self.free_pieces.count = self.free_tiles.count = 0
        self.revision += 1
        self.dirty_pieces.forget_all()

    @kernel
    def _forget_if_changed(self, face: i32) -> None:
        """An edit that was undone must leave the pieces alone, for paused searches' sake."""
        if face >= self.has_root.stamps.shape[0] or not self.has_root.has(face):
            return
        known = self.tiles[self.roots[face]]
        if face < self.source.face_count:
            fresh = self._whole_face(face)
            is_same: Bool = (
                same(fresh.a, known.a) and same(fresh.b, known.b) and same(fresh.c, known.c)
            )
            if is_same and fresh.walls == known.walls and fresh.anchor == known.anchor:
                return
        self._empty(self.roots[face])
        self.free_tiles.push(self.roots[face])
        self.has_root.stamps[face] = 0
        self.forget_beside(tile_extent(known))

    @kernel
    def forget_beside(self, extent: Extent) -> None:
        """Forget the pieces that depend on the walls in this extent, though they lie outside it."""

    @kernel
    def _forget_round(self, extent: Extent) -> None:
        extent = extent_grown(extent, self.margin)
        self.source_query.collect(extent)
        for index in range(self.source_query.nearby.count):
            if self.has_root.has(self.source_query.nearby.items[index]):
                self._forget_within(self.roots[self.source_query.nearby.items[index]], extent)

    @kernel
    def _forget_within(self, number: i32, extent: Extent) -> None:
        tile = self.tiles[number]
        if tile.state == UNCUT or not extents_overlap(tile_extent(tile), extent):
            return
        if tile.state == CUT or tile.state != self._crowded_side(tile):
            self._empty(number)
        else:
            self._forget_within(tile.first_half, extent)
            self._forget_within(tile.second_half, extent)

    @kernel
    def _empty(self, number: i32) -> None:
        """Make a tile uncut again."""
        tile = self.tiles[number]
        self.tiles[number].state, self.revision = UNCUT, self.revision + (tile.state != UNCUT)
        if tile.state >= 0:
            self._empty(tile.first_half)
            self._empty(tile.second_half)
            self.free_tiles.push(tile.first_half)
            self.free_tiles.push(tile.second_half)
        piece: i32 = tile.first_piece if tile.state == CUT else NOWHERE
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
