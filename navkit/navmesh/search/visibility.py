"""Records what each reflex corner sees in its shadows: other corners, and parts of faces.

The corners that see each other form the visibility graph on which hub labels are computed.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import manhattan_norm
from navkit.map.records import LEFT, RIGHT
from navkit.native import Bool, Ints, f64, i32, i64, kernel
from navkit.navmesh.records import Cone, CornerNode, CornerView, CornerViewArray
from navkit.navmesh.search.corridor_search import ParentTree
from navkit.navmesh.search.polyanya import PolyanyaSearch
from navkit.navmesh.search.shadows import bearing, widest_arrival, wrap_of
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.hub_labels.graph import MAX_EDGE_TURN, WeightedGraph
from navkit.search.landmarks import Landmarks

WRAP_SLACK = 1e-3  # in bearings: how far a path may turn the wrong way and still count as taut


@kernel(inline=True)
def view_holds(view: CornerView, sight: Vec, tolerance: f64) -> Bool:
    """Whether the offset `sight` from the view's corner is in the view, within the tolerance."""
    nearness = 1 / (manhattan_norm(sight) + tolerance / 1024)
    slope, slack = sight.y * nearness, 2 * tolerance * nearness
    turned = (1 + slope if sight.x >= 0 else 3 - slope) - view.first_bearing + slack
    turned += (4.0 if turned < 0 else 0.0) - (4.0 if turned >= 4 else 0.0)
    return turned <= view.span + 2 * slack


@kernel
class CornerVisibility(PolyanyaSearch):
    """Floods one shadow at a time, and goes no further. Corners are numbered from 0."""

    corner_numbers: Ints  # by vertex
    corners: Ints  # by corner: its vertex
    graph: WeightedGraph  # the visibility graph
    views: CornerViewArray  # a view's `extra` is the previous view of the same face, or 0
    view_count: i32
    last_views: Ints  # by face: its latest view, or 0
    corner: i32  # the corner whose shadow is being cast; its complement for a right turn

    def __init__(self, mesh: TriangleMesh, landmarks: Landmarks, max_views: i64) -> None:
        PolyanyaSearch.__init__(self, mesh, landmarks, ParentTree(1024))
        is_reflex = mesh.vertices.base["is_reflex"]
        self.corners = is_reflex.nonzero()[0].astype("i4")
        self.corner_numbers = is_reflex.cumsum(dtype="i4") - 1
        self.graph = WeightedGraph(max_views // 4)
        self.views, self.view_count = zeroed("CornerView", max_views), 1
        self.last_views = zeroed("i32", mesh.face_count)
        self.is_watching = True

    @kernel(inline=True)
    def is_full(self) -> Bool:
        return self.view_count == self.views.shape[0] or self.graph.is_full()

    @kernel
    def begin_shadow(self, corner: i32, turn: i32) -> None:
        self.begin_flood()
        self.corner, vertex = ~corner if turn == RIGHT else corner, self.corners[corner]
        self.corner_nodes[vertex] = widest_arrival(self.mesh, vertex, turn)
        self.corner_nodes[vertex].stamp = self.stamp
        self.push(0, ~vertex)

    @kernel
    def _push_cone(self, cone: Cone) -> None:
        self.push(0, self.pool.put(cone))

    @kernel
    def _relax_corner(self, vertex: i32, arrival: CornerNode) -> None:
        if not (self.keep_arrival(vertex, arrival) and arrival.turn != 0):
            return
        source = self.corners[max(self.corner, ~self.corner)]
        self.graph.add_edge(
            self.corner_numbers[vertex],
            arrival.cost,
            self._wrap(source, RIGHT if self.corner < 0 else LEFT, arrival.heading),
            self._wrap(vertex, arrival.turn, arrival.heading) - WRAP_SLACK,
        )

    @kernel
    def _wrap(self, vertex: i32, turn: i32, heading: Vec) -> f64:
        """How far round the corner a path with this heading has turned.

        The values for left and right turns lie far apart, so that no path changes sides at a
        corner.
        """
        along_wall = bearing(widest_arrival(self.mesh, vertex, turn).heading)
        return wrap_of(heading, along_wall, turn) + turn * MAX_EDGE_TURN

    @kernel
    def watch(self, face: i32, cone: Cone, sees_all: Bool) -> None:
        if not sees_all:
            self.watch_shadow(face, cone)

    @kernel
    def watch_shadow(self, face: i32, cone: Cone) -> None:
        if self.is_full():
            return
        left, right, tolerance = cone.left, cone.right, self.mesh.tolerance
        # A short ray's direction is only roughly known.
        first = bearing(right) - tolerance / (32 * manhattan_norm(right))
        span = bearing(left) + tolerance / (32 * manhattan_norm(left)) - first
        span += 4.0 if span < -1 else -4.0 if span > 3 else 0.0
        self.views[self.view_count] = CornerView(
            first, max(span, 0.0), self.corner, self.last_views[face]
        )
        self.last_views[face] = self.view_count
        self.view_count += 1
