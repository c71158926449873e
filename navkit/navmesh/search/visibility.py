"""Records what each reflex corner sees in its shadows: other corners, and parts of faces.

The corners that see each other form the visibility graph on which hub labels are computed.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import manhattan_norm, sub
from navkit.map.records import LEFT, RIGHT
from navkit.native import Bool, Ints, f64, i32, i64, kernel
from navkit.navmesh.records import CornerNode, CornerView, CornerViewArray
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.hub_labels.graph import MAX_EDGE_TURN, WeightedGraph

WRAP_SLACK = 1e-3  # in bearings: how far a path may turn the wrong way and still count as taut


@kernel(inline=True)
def bearing(direction: Vec) -> f64:
    """A pseudo-angle, which grows anticlockwise from 0 to 4 and needs no trigonometry."""
    slope = direction.y / manhattan_norm(direction)
    return 1 + slope if direction.x >= 0 else 3 - slope


@kernel(inline=True)
def view_holds(view: CornerView, sight: Vec, tolerance: f64) -> Bool:
    """Whether the offset `sight` from the view's corner is in the view, within the tolerance."""
    nearness = 1 / (manhattan_norm(sight) + tolerance / 1024)
    slope, slack = sight.y * nearness, 2 * tolerance * nearness
    turned = (1 + slope if sight.x >= 0 else 3 - slope) - view.first_bearing + slack
    turned += (4.0 if turned < 0 else 0.0) - (4.0 if turned >= 4 else 0.0)
    return turned <= view.span + 2 * slack


@kernel
class CornerVisibility:
    """Filled by a `PolyanyaSearch`, one shadow at a time. Corners are numbered from 0."""

    corner_numbers: Ints  # by vertex
    corners: Ints  # by corner: its vertex
    graph: WeightedGraph  # the visibility graph
    views: CornerViewArray  # a view's `extra` is the previous view of the same face, or 0
    view_count: i32
    last_views: Ints  # by face: its latest view, or 0
    mesh: TriangleMesh
    tolerance: f64
    corner: i32  # the corner whose shadow is being cast; its complement for a right turn

    def __init__(self, mesh: TriangleMesh, most_views: i64) -> None:
        is_reflex = mesh.vertices.base["is_reflex"]
        self.corners = is_reflex.nonzero()[0].astype("i4")
        self.corner_numbers = is_reflex.cumsum(dtype="i4") - 1
        self.graph = WeightedGraph(most_views // 4)
        self.views, self.view_count = zeroed("CornerView", most_views), 1
        self.last_views = zeroed("i32", mesh.face_count)
        self.mesh, self.tolerance = mesh, mesh.tolerance

    @kernel(inline=True)
    def is_full(self) -> Bool:
        return self.view_count == self.views.shape[0] or self.graph.is_full()

    @kernel
    def add_visible_corner(self, vertex: i32, arrival: CornerNode) -> None:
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
        corner = self.mesh.vertices[vertex]
        behind = self.mesh.vertices[corner.before if turn == RIGHT else corner.after].point
        turned = turn * (bearing(heading) - bearing(sub(corner.point, behind)))
        return turned + (4.0 if turned < -1 else -4.0 if turned > 3 else 0.0) + turn * MAX_EDGE_TURN

    @kernel
    def add_view(self, face: i32, left: Vec, right: Vec) -> None:
        if self.is_full():
            return
        # A short ray's direction is only roughly known.
        first = bearing(right) - self.tolerance / (32 * manhattan_norm(right))
        span = bearing(left) + self.tolerance / (32 * manhattan_norm(left)) - first
        span += 4.0 if span < -1 else -4.0 if span > 3 else 0.0
        self.views[self.view_count] = CornerView(
            first, max(span, 0.0), self.corner, self.last_views[face]
        )
        self.last_views[face] = self.view_count
        self.view_count += 1
