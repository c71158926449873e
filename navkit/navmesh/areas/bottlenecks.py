"""Pieces for bodies with a radius: they are also cut across the narrow gaps that areas make.

The mesh has an edge across each bottleneck between walls, which is why a search only has to skip
short edges. A forbidden area makes new bottlenecks, so each becomes a chord whose edges are as wide
as the gap. The gap between a wall and any other border becomes a chord too. It shows the search
that a body cannot keep to the ground in between.

A gap is a bottleneck if the circle that has it as a diameter holds no wall (a Gabriel edge).
"""

from __future__ import annotations

from navkit.geometry.arrays import IntList, WallList
from navkit.geometry.extents import extent_around, extent_grown, extents_overlap
from navkit.geometry.records import Vec, Wall
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import (
    distance,
    distance_squared,
    lerp,
    nearest_on_segment,
    orient,
    segment_distance_squared,
)
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.tile_cutter import tile_corner
from navkit.navmesh.areas.tiles import tile_extent
from navkit.navmesh.records import INSIDE_FACE, WALL, FaceTile
from navkit.navmesh.strip_flood import StripFlood


@kernel
class WidePieceMesh(PieceMesh):
    """Serves every radius up to `radius`."""

    radius: f64
    narrow: PieceMesh  # the pieces for a point, whose walls are the borders of forbidden ground
    flood: StripFlood  # on the source mesh
    solids: WallList  # round the tile in hand: the source mesh's walls, and then forbidden borders
    nearby: IntList  # scratch space

    def __init__(self, narrow: PieceMesh, radius: f64) -> None:
        tree = narrow.source_query.tree
        PieceMesh.__init__(
            self, narrow.source, tree, narrow.changes, narrow.areas, narrow.forbidding
        )
        self.narrow, self.radius, self.margin = narrow, radius, self.margin + 2 * radius
        self.solids, self.nearby, self.is_wide = WallList(), IntList(), True
        self.flood = StripFlood(self.source, self.solids)

    @kernel
    def add_chords(self, tile: FaceTile) -> None:
        PieceMesh.add_chords(self, tile)
        if self.lookup.borders.count == 0:
            return
        wall_count = self._list_solids(tile)
        for index in range(self.solids.count):
            solid = self.solids.items[index]
            for other in range(index if index >= wall_count else 0):
                self._add_gaps(tile, solid, self.solids.items[other], True)
            for number in range(self.lookup.borders.count):
                border = self.areas.borders[self.lookup.borders.items[number]]
                line = Wall(border.start, border.start, border.end, border.end, -1, NOWHERE)
                self._add_gaps(tile, solid, line, False)

    @kernel
    def _list_solids(self, tile: FaceTile) -> i32:
        """Fill `solids`. Returns how many of them are walls of the source mesh."""
        strip = strip_around(tile.a, tile.a, 0)
        for side in range(3):
            own = strip_around(tile_corner(tile, side), tile_corner(tile, side + 1), 0)
            strip = own if own.length > strip.length else strip
        strip.margin = orient(tile.a, tile.b, tile.c) / strip.length + self.margin
        self.flood.cover(tile.face, strip)
        wall_count = self.solids.count
        self.narrow.follow()
        self.nearby.count = 0
        extent = extent_grown(tile_extent(tile), self.margin)
        for index in range(self.flood.faces.count):
            face = self.flood.faces.items[index]
            self.root_of(face)  # so that an edit of that face is noticed
            if self.forbidding is not None and extents_overlap(self.source.extent(face), extent):
                self.narrow.collect(self.narrow.root_of(face), extent, self.nearby)
        for index in range(self.nearby.count):
            piece = self.nearby.items[index]
            for edge in range(3 * piece, 3 * piece + 3):
                side = self.narrow.source_edges[edge]
                is_border: Bool = side == INSIDE_FACE or self.source.edges[side].twin != WALL
                if is_border and self.narrow.link(edge) == WALL:
                    start, end = self.narrow.start(edge), self.narrow.end(edge)
                    self.solids.push(
                        Wall(start, start, end, end, -1, self.narrow.pieces[piece].face)
                    )
        return wall_count

    @kernel(inline=True)
    def _add_gaps(self, tile: FaceTile, solid: Wall, other: Wall, is_solid: Bool) -> None:
        """Try the gap from each end of two segments to the other segment."""
        widest = 2 * self.radius if is_solid else self.radius
        around = extent_grown(extent_around(solid.start, solid.end), widest)
        if not extents_overlap(around, extent_around(other.start, other.end)):
            return
        for turn in range(4):
            near, far = (solid, other) if turn < 2 else (other, solid)
            corner = near.end if turn % 2 else near.start
            foot = nearest_on_segment(far.start, far.end, corner)
            if distance_squared(corner, foot) < widest * widest:
                self._add_gap(tile, Location(corner, near.cell), Location(foot, far.cell), is_solid)

    @kernel
    def _add_gap(self, tile: FaceTile, start: Location, end: Location, is_solid: Bool) -> None:
        gap, middle = distance(start.point, end.point), lerp(start.point, end.point, 0.5)
        room = gap / 2 - self.tolerance
        if gap <= 4 * self.cutter.reach or not self._is_on_floor(tile, middle, start, end):
            return
        for index in range(self.solids.count):
            solid = self.solids.items[index]
            if segment_distance_squared(solid.start, solid.end, middle) < room * room:
                nearest = Location(nearest_on_segment(solid.start, solid.end, middle), solid.cell)
                if self._is_on_floor(tile, middle, nearest, nearest):
                    return
        self.cutter.add_chord(start.point, end.point, gap if is_solid else INFINITY)

    @kernel
    def _is_on_floor(self, tile: FaceTile, middle: Vec, one: Location, other: Location) -> Bool:
        """False if floors overlap, and a walk from the tile by `middle` misses either place."""
        if not self.is_stacked:
            return True
        origin = Location(self.source.nearest_in_face(tile.face, middle), tile.face)
        for turn in range(2):
            end = other if turn else one
            if end.cell != NOWHERE and self.source_query.is_on_other_floor(origin, middle, end):
                return False
        return True
