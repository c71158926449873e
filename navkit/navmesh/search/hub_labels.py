"""What a prepared mesh stores: for each part of it, the hubs that its shortest paths lead to.

Any two points that cannot see each other share a hub on the shortest path between them. A path is
then found by comparing two short lists, with no search.
"""

import cython

from navkit.geometry.arrays import IntList, VecList, shrunk, zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.vectors import orient
from navkit.map.records import Location
from navkit.native import Ints, LongInts, i32, i64, kernel
from navkit.navmesh.records import CornerView, CornerViewArray
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.hub_labels.labels import HubLabels

# A map that needs more than these is left unprepared.
MAX_VIEWS_PER_FACE: i64 = 200
MAX_ENTRIES_PER_FACE: i64 = 1500


@kernel
class FaceLabels:
    """The hub labels of all faces.

    A face is one piece, or a small binary tree of cuts divides it into several. A piece has a range
    of views: the corners that see into it. Each view has a range of entries: the hubs that are
    reached by that corner.
    """

    hubs: HubLabels  # the labels of the corners themselves
    corners: Ints  # by corner: its vertex
    points: VecArray  # by corner: its point
    face_count: i32
    # One for each face, and then two for each cut. Each is a piece's number, or the complement of a
    # cut's.
    branches: IntList
    cuts: VecList  # two points for each cut. Its first branch lies to their left
    first_views: IntList  # by piece: where its range of views starts
    views: CornerViewArray  # a view's `extra` is where its range of entries ends
    view_count: i32
    ways: LongInts  # the entries, each a cost and a hub as `HubLabels.pack` joins them
    way_count: i32

    def __init__(self, mesh: TriangleMesh, corners: Ints, hubs: HubLabels, room: i64) -> None:
        self.hubs, self.corners, self.face_count = hubs, corners, mesh.face_count
        self.points = mesh.vertices.base["point"][corners.base]
        self.branches, self.cuts = IntList(mesh.face_count + 1), VecList()
        self.branches.count = mesh.face_count
        self.first_views = IntList()
        self.first_views.push(1)
        self.views, self.view_count = zeroed("CornerView", room * MAX_VIEWS_PER_FACE), 1
        self.ways = zeroed("i64", room * MAX_ENTRIES_PER_FACE)

    @kernel(gil=True)
    def trim(self) -> None:
        """Give back the memory that building did not use."""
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
        """Cut a branch along a line. Returns the first of the two new branches."""
        self.branches.items[branch] = ~(self.cuts.count // 2)
        self.cuts.push(start)
        self.cuts.push(end)
        self.branches.push(0)
        self.branches.push(0)
        return self.branches.count - 2

    @kernel
    def end_piece(self, branch: i32) -> None:
        """Make the branch a piece, with the views that were added since the last piece."""
        self.branches.items[branch] = self.first_views.count - 1
        self.first_views.push(self.view_count)

    @kernel(inline=True)
    def size(self) -> i64:
        """Roughly how many bytes the labels take."""
        views: i64 = self.view_count
        ways: i64 = self.way_count
        return views * cython.sizeof(CornerView) + ways * cython.sizeof(i64)
