"""What a prepared mesh keeps: the hubs that each part of it can reach, and by which corners."""

import cython

from navkit.geometry.arrays import IntList, VecList, shrunk, zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.vectors import orient
from navkit.map.records import Location
from navkit.native import Ints, LongInts, i32, i64, kernel
from navkit.navmesh.records import CornerView, CornerViewArray
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.hub_labels.labels import HubLabels

# Past these a map is left unprepared.
KEPT_VIEWS_PER_FACE: i64 = 200
KEPT_WAYS_PER_FACE: i64 = 1500


@kernel
class FaceLabels:
    """A face is one piece or is cut into several. A piece has a range of views, and each view a
    range of ways, packed as `HubLabels` does.
    """

    hubs: HubLabels
    corners: Ints  # their vertices
    points: VecArray
    face_count: i32
    # One for each face, then two for each cut: a piece's number, or the complement of a cut's.
    branches: IntList
    cuts: VecList  # two points on each. Its first branch is to their left
    first_views: IntList  # by piece
    views: CornerViewArray  # `extra` is where its ways stop
    view_count: i32
    ways: LongInts
    way_count: i32

    def __init__(self, mesh: TriangleMesh, corners: Ints, hubs: HubLabels, room: i64) -> None:
        self.hubs, self.corners, self.face_count = hubs, corners, mesh.face_count
        self.points = mesh.vertices.base["point"][corners.base]
        self.branches, self.cuts = IntList(mesh.face_count + 1), VecList()
        self.branches.count = mesh.face_count
        self.first_views = IntList()
        self.first_views.push(1)
        self.views, self.view_count = zeroed("CornerView", room * KEPT_VIEWS_PER_FACE), 1
        self.ways = zeroed("i64", room * KEPT_WAYS_PER_FACE)

    @kernel(gil=True)
    def trim(self) -> None:
        self.views = shrunk(self.views.base, self.view_count)
        self.ways = shrunk(self.ways.base, self.way_count + 1)
        self.hubs.trim()

    @kernel(inline=True)
    def piece_at(self, location: Location) -> i32:
        branch: i32 = self.branches.items[location.cell]
        while branch < 0:
            first: i32 = 2 * ~branch
            side = orient(self.cuts.items[first], self.cuts.items[first + 1], location.point)
            branch = self.branches.items[self.face_count + first + (side < 0)]
        return branch

    @kernel
    def add_cut(self, branch: i32, start: Vec, end: Vec) -> i32:
        """Returns the first of its two branches."""
        self.branches.items[branch] = ~(self.cuts.count // 2)
        self.cuts.push(start)
        self.cuts.push(end)
        self.branches.push(0)
        self.branches.push(0)
        return self.branches.count - 2

    @kernel
    def end_piece(self, branch: i32) -> None:
        """It has the views that were added since the last."""
        self.branches.items[branch] = self.first_views.count - 1
        self.first_views.push(self.view_count)

    @kernel(inline=True)
    def size(self) -> i64:
        """In bytes, roughly."""
        views: i64 = self.view_count
        ways: i64 = self.way_count
        return views * cython.sizeof(CornerView) + ways * cython.sizeof(i64)
