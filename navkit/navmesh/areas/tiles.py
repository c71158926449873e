"""The tiles of a mesh: the triangles that are cut into pieces at one go.

A face is one tile, unless it has many borders in it. Then it is halved, again and again, so that
each cut is short. Whether a side is halved follows from that side alone, so neighbours agree.

A tile is opened when it is first needed, and forgotten when its face or an area over it changes.
"""

from __future__ import annotations

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.extents import (
    extent_around,
    extent_grown,
    extent_including,
    extents_overlap,
)
from navkit.geometry.records import Extent, Vec
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.geometry.vectors import (
    add,
    distance_squared,
    dot,
    manhattan_norm,
    orient,
    same,
    scale,
    sub,
)
from navkit.map.records import NOWHERE
from navkit.native import (
    Bool,
    Ints,
    Readable,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    reserve,
)
from navkit.navmesh.areas.border_index import REMEMBERED_CHANGES, BorderIndex
from navkit.navmesh.areas.tile_cutter import tile_corner
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import (
    CUT,
    INSIDE_FACE,
    UNCUT,
    WALL,
    ExtentArray,
    FaceTile,
    FaceTileArray,
)
from navkit.navmesh.triangles import TriangleMesh
from navkit.navmesh.wall_query import MeshWallQuery

# A side is halved if its bounding box holds more borders than this, each under a quarter its size.
MAX_BORDERS_BY_A_SIDE = 24
MAX_CHANGES_FOLLOWED = 4096  # of faces. With more, starting afresh is quicker
FACES_PER_LOOK_ROUND = 32  # changed faces share one search for the faces beside them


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
class TiledMesh(TriangleMesh):
    """The half of a `PieceMesh` that knows which parts of the source mesh have been cut."""

    source: TriangleMesh  # the mesh that is cut
    source_query: MeshWallQuery
    areas: BorderIndex
    margin: f64  # a tile's pieces depend on areas up to this far from it
    is_wide: Bool  # whether it is for a body with a radius, so that they depend on such walls too
    changes: DirtyFaceLog  # the source mesh's
    changes_seen: i64  # how many of its entries have been followed
    area_changes_seen: i64
    is_torn: Bool  # memory ran out during a change, so nothing can be trusted
    tiles: FaceTileArray
    tile_count: i32
    free_tiles: IntList
    roots: Ints  # by source face: its tile
    has_root: Marks
    revision: Readable[i64]  # grows when pieces go
    changed: ExtentArray  # those that `_forget_round` has yet to see to; they lie close together
    changed_count: i32
    changed_extent: Extent  # of all those

    def __init__(
        self, source: TriangleMesh, tree: BoxTree, changes: DirtyFaceLog, areas: BorderIndex
    ) -> None:
        self.source, self.source_query, self.changes = source, MeshWallQuery(source, tree), changes
        self.tolerance, self.is_stacked = source.tolerance, source.is_stacked
        self.areas, self.is_lazy, self.is_torn = areas, True, True
        self.tiles, self.free_tiles = zeroed("FaceTile", 0), IntList()
        self.roots, self.has_root = zeroed("i32", 0), Marks(0)
        self.changed = zeroed("Extent", FACES_PER_LOOK_ROUND)

    @kernel
    def cut_tile(self, number: i32) -> None:
        """Make the tile's pieces."""

    @kernel
    def free_pieces_of(self, tile: FaceTile) -> None:
        """Undo that."""

    @kernel
    def clear(self) -> None:
        self.has_root.clear()
        self.tile_count = self.free_tiles.count = 0
        self.revision += 1

    # Making tiles.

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

    @kernel
    def open_tile(self, tile: i32) -> i32:
        """Halve or cut the tile unless that has been done, and return its state."""
        if self.tiles[tile].state == UNCUT:
            state = self._crowded_side(self.tiles[tile])
            if state == CUT:
                self.cut_tile(tile)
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
    def tile_beyond(self, face: i32, start: Vec, end: Vec) -> i32:
        """The face's tile that lies to the right of a piece's edge. It is cut if need be."""
        tile = self.root_of(face)
        while self.open_tile(tile) != CUT:
            tile = self._half_right_of(self.tiles[tile], start, end)
        return tile

    @kernel(inline=True)
    def _half_right_of(self, tile: FaceTile, start: Vec, end: Vec) -> i32:
        middle, apex = side_middle(tile, tile.state), tile_corner(tile, tile.state + 2)
        aside = orient(middle, apex, start) + orient(middle, apex, end)
        if fabs(aside) <= self.tolerance * manhattan_norm(sub(apex, middle)) / 16:
            aside = dot(sub(start, end), sub(apex, middle))
        return tile.first_half if aside > 0 else tile.second_half

    # Forgetting tiles.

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
        self.is_torn, self.changed_count = True, 0
        reserve(self.roots, self.source.face_count)
        self.has_root.fit(self.source.face_count)
        if is_lost:
            self.clear()
        else:
            for index in range(first, self.changes.faces.count):
                self._forget_if_changed(self.changes.faces.items[index])
            for change in range(self.area_changes_seen, self.areas.change_count):
                self._note_change(self.areas.changes[change % REMEMBERED_CHANGES])
            self._forget_round()
        self.changes_seen, self.area_changes_seen = self.changes.total(), self.areas.change_count
        self.is_torn = False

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
        if self.is_wide:
            self._note_change(tile_extent(known))

    @kernel
    def _note_change(self, extent: Extent) -> None:
        extent = extent_grown(extent, self.margin)
        if self.changed_count == FACES_PER_LOOK_ROUND or not extents_overlap(
            extent, self.changed_extent
        ):
            self._forget_round()
        whole = self.changed_extent if self.changed_count > 0 else extent
        self.changed_extent = extent_including(extent_including(whole, extent.low), extent.high)
        self.changed[self.changed_count] = extent
        self.changed_count += 1

    @kernel
    def _forget_round(self) -> None:
        if self.changed_count == 0:
            return
        self.source_query.collect(self.changed_extent)
        for index in range(self.source_query.nearby.count):
            face = self.source_query.nearby.items[index]
            for change in range(self.changed_count if self.has_root.has(face) else 0):
                self._forget_within(self.roots[face], self.changed[change])
        self.changed_count = 0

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
        elif tile.state == CUT:
            self.free_pieces_of(tile)
