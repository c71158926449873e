"""Fills a cavity whose faces lie over one another beyond the edited rectangle, as by a ramp.

`HoleFiller` works in plan, so it cannot take such a cavity whole. Instead each face is cut along
the rectangle, and its outer part is filled by itself. The inside is filled as usual. The vertices
that this leaves on the rectangle are then removed, which needs only to know which faces join.
"""

import numpy as np

from navkit.geometry.arrays import IntList, VecList
from navkit.geometry.extents import clip_to_extent, extent_contains, segment_overlaps_extent
from navkit.geometry.records import Extent, Vec
from navkit.geometry.spatial.box_tree import as_rows
from navkit.geometry.spatial.pairs import number_fans
from navkit.geometry.vectors import same
from navkit.native import Bool, Ints, i32, kernel
from navkit.navmesh.building.hole_filling import HoleFiller, encode_outer_twin
from navkit.navmesh.edit.cavity import Cavity
from navkit.navmesh.edit.wall_finder import WallFinder
from navkit.navmesh.records import NO_VERTEX, WALL
from navkit.navmesh.surface.vertex_removal import VertexRemover
from navkit.navmesh.triangles import TriangleMesh


@kernel
class WindingCavity:
    """Call `cut_faces`, fill the inside with `filler`, and call `finish`.

    A seam is an edge along which two separately filled parts meet. Its sides are `seam` and
    `seam ^ 1`, and a filler carries that number in place of an outer twin.
    """

    mesh: TriangleMesh
    cavity: Cavity
    walls: WallFinder
    filler: HoleFiller  # of the inside. It ends up with the whole cavity's faces
    outer: HoleFiller  # of one face's outer part
    extent: Extent
    corners: VecList  # by edge of the parts so far: its start
    twins: IntList  # by such edge
    seam_edges: IntList  # by seam: its edge, or WALL while there is none
    seam_rims: IntList  # by seam: the edge beyond the cavity that it joins, or WALL
    portal_seams: dict[tuple[int, int], int]  # by a portal of the mesh, and which end of it
    crossings: VecList  # where the outline of the face in hand enters the extent and leaves it

    def __init__(self, cavity: Cavity, walls: WallFinder, filler: HoleFiller) -> None:
        self.mesh, self.cavity, self.walls, self.filler = cavity.mesh, cavity, walls, filler
        self.outer = HoleFiller(VecList(), filler.tolerance)
        self.corners, self.crossings = VecList(), VecList()
        self.twins, self.seam_edges, self.seam_rims = IntList(), IntList(), IntList()

    @kernel(gil=True)
    def cut_faces(self, extent: Extent) -> Bool:
        """Fill the outer parts, and give `filler` its front along the extent. False on failure."""
        self.extent, self.portal_seams = extent, {}
        self.corners.count = self.twins.count = self.seam_edges.count = self.seam_rims.count = 0
        for index in range(self.cavity.faces.count):
            self.outer.front_count = self.outer.points.count = self.crossings.count = 0
            for place in range(3 * index, 3 * index + 3):
                self._cut_edge(self.cavity.edge_at(place))
            if self.outer.front_count > 0:
                self._add_chords(self.cavity.faces.items[index])
                if not self.outer.fill():
                    return False
                self._take(self.outer)
        return True

    @kernel(gil=True)
    def _cut_edge(self, edge: i32) -> None:
        start, end = self.mesh.start(edge), self.mesh.end(edge)
        if not segment_overlaps_extent(self.extent, start, end):
            self._add_outer(start, end, self._twin_for(edge, 0))
            return
        if not extent_contains(self.extent, start):
            entry = clip_to_extent(self.extent, start, end)
            self._add_outer(start, entry, self._twin_for(edge, 1))
            self.crossings.push(entry)
        if not extent_contains(self.extent, end):
            leaving = clip_to_extent(self.extent, end, start)
            self._add_outer(leaving, end, self._twin_for(edge, -1))
            self.crossings.push(leaving)

    @kernel(gil=True)
    def _twin_for(self, edge: i32, part: i32) -> i32:
        """For all of the edge if `part` is 0, for its start if it is 1, or for its end if -1."""
        twin = self.mesh.edges[edge].twin
        if twin == WALL:
            return WALL
        seam: i32 = self.portal_seams.get((twin, -part), WALL)
        if seam != WALL:
            return encode_outer_twin(seam ^ 1)
        seam = self.portal_seams[edge, part] = self._new_seam()
        if self.cavity.is_rim(edge):
            self.seam_rims.items[seam] = twin
        return encode_outer_twin(seam)

    @kernel
    def _new_seam(self) -> i32:
        for _ in range(2):
            self.seam_edges.push(WALL)
            self.seam_rims.push(WALL)
        return self.seam_edges.count - 2

    @kernel
    def _add_outer(self, start: Vec, end: Vec, twin: i32) -> None:
        first = self._outer_point(start)
        self.outer.add_front_edge(first, self._outer_point(end), twin)

    @kernel
    def _outer_point(self, point: Vec) -> i32:
        for index in range(self.outer.points.count):
            if same(self.outer.points.items[index], point):
                return index
        self.outer.points.push(point)
        return self.outer.points.count - 1

    @kernel
    def _add_chords(self, face: i32) -> None:
        """Add the parts of the extent's outline that are in the face, each from exit to entry."""
        count = self.crossings.count
        for corner in range(4 if count == 0 else 0):
            self._add_chord(self._extent_corner(corner), self._extent_corner(corner + 1))
        first_exit: i32 = not extent_contains(self.extent, self.mesh.start(3 * face))
        for index in range(first_exit, count, 2):
            point, entry = self.crossings.items[index], self.crossings.items[(index + 1) % count]
            side = self._side_of(point)
            for turn in range((self._side_of(entry) - side + 4) % 4):
                self._add_chord(point, self._extent_corner(side + turn + 1))
                point = self._extent_corner(side + turn + 1)
            self._add_chord(point, entry)

    @kernel(inline=True)
    def _extent_corner(self, corner: i32) -> Vec:
        """Anticlockwise from the least. Side n starts at corner n."""
        x = self.extent.high.x if (corner + 1) % 4 >= 2 else self.extent.low.x
        return Vec(x, self.extent.high.y if corner % 4 >= 2 else self.extent.low.y)

    @kernel(inline=True)
    def _side_of(self, point: Vec) -> i32:
        if point.y == self.extent.low.y or point.y == self.extent.high.y:
            return 0 if point.y == self.extent.low.y else 2
        return 1 if point.x == self.extent.high.x else 3

    @kernel
    def _add_chord(self, start: Vec, end: Vec) -> None:
        seam, first = self._new_seam(), self.walls.number_of(start)
        self.filler.add_front_edge(first, self.walls.number_of(end), encode_outer_twin(seam))
        self._add_outer(end, start, encode_outer_twin(seam ^ 1))

    @kernel
    def _take(self, filler: HoleFiller) -> None:
        """Add a filler's faces to the parts so far, and join them along their seams."""
        first = self.twins.count
        for place in range(filler.corners.count):
            twin = filler.twins.items[place]
            self.corners.push(filler.points.items[filler.corners.items[place]])
            self.twins.push(first + twin if twin >= 0 else WALL)
            if twin < WALL:
                seam = encode_outer_twin(twin)
                self.seam_edges.items[seam] = first + place
                other = self.twins.items[first + place] = self.seam_edges.items[seam ^ 1]
                if other != WALL:
                    self.twins.items[other] = first + place

    @kernel(gil=True)
    def finish(self) -> Bool:
        """Put the whole cavity's faces in `filler`. False if rounding defeats that."""
        self._take(self.filler)
        if self.twins.count == 0:
            return True
        twins: Ints = self.twins.array()
        starts: Ints = number_fans(twins)
        self.filler.points.count = 0
        for _ in range(np.max(starts.base) + 1):
            self.filler.points.push(Vec(0, 0))
        for edge in range(starts.shape[0]):
            self.filler.points.items[starts[edge]] = self.corners.items[edge]
        rims: Ints = np.full(self.filler.points.count, WALL, np.int32)  # by a rim's first vertex
        for seam in range(0, self.seam_edges.count, 2):
            if self.seam_rims.items[seam] != WALL:
                rims[starts[self.seam_edges.items[seam]]] = self.seam_rims.items[seam]
            elif WALL in (self.seam_edges.items[seam], self.seam_edges.items[seam + 1]):
                return False
        points = as_rows(self.filler.points.items.base[: self.filler.points.count])
        x, y = points.T
        is_cut = (x == self.extent.low.x) | (x == self.extent.high.x)
        is_cut |= (y == self.extent.low.y) | (y == self.extent.high.y)
        is_cut &= np.equal(rims.base, WALL)
        remover = VertexRemover(points, starts, twins, self.filler.tolerance)
        if not remover.remove_each(np.flatnonzero(is_cut).tolist()):
            return False
        self._hand_over(starts, twins, rims)
        return True

    @kernel(gil=True)
    def _hand_over(self, starts: Ints, twins: Ints, rims: Ints) -> None:
        places: Ints = np.cumsum(np.not_equal(starts.base, NO_VERTEX), dtype=np.int32)
        self.filler.corners.count = self.filler.twins.count = 0
        for edge in range(starts.shape[0]):
            if starts[edge] == NO_VERTEX:
                continue
            self.filler.corners.push(starts[edge])
            if twins[edge] != WALL:
                self.filler.twins.push(places[twins[edge]] - 1)
            else:
                rim = rims[starts[edge]]
                self.filler.twins.push(WALL if rim == WALL else encode_outer_twin(rim))
