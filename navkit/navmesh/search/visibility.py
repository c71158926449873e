"""What can be seen from each corner's shadows: other corners, and parts of faces."""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import manhattan_norm, sub
from navkit.map.records import LEFT, RIGHT
from navkit.native import Bool, Ints, f64, i32, i64, kernel
from navkit.navmesh.records import CornerNode, CornerView, CornerViewArray
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.hub_labels.graph import MAX_EDGE_TURN, WeightedGraph

WRAP_SLACK = 1e-3


@kernel(inline=True)
def bearing(direction: Vec) -> f64:
    """Grows anticlockwise from 0 to 4, like an angle but without trigonometry."""
    slope = direction.y / manhattan_norm(direction)
    return 1 + slope if direction.x >= 0 else 3 - slope


@kernel(inline=True)
def view_holds(view: CornerView, sight: Vec, tolerance: f64) -> Bool:
    """Whether the point at `sight` from the view's corner is in it, or within tolerance."""
    nearness = 1 / (manhattan_norm(sight) + tolerance / 1024)
    slope, slack = sight.y * nearness, 2 * tolerance * nearness
    turned = (1 + slope if sight.x >= 0 else 3 - slope) - view.first_bearing + slack
    turned += (4.0 if turned < 0 else 0.0) - (4.0 if turned >= 4 else 0.0)
    return turned <= view.span + 2 * slack


@kernel
class CornerVisibility:
    """Filled by an `PolyanyaSearch`, one shadow at a time. Corners are numbered from 0."""

    corner_numbers: Ints  # by vertex
    corners: Ints  # their vertices
    graph: WeightedGraph
    views: CornerViewArray  # `extra` chains those of one face, from `last_views`; 0 ends the chain
    view_count: i32
    last_views: Ints
    mesh: TriangleMesh
    tolerance: f64
    corner: i32  # whose shadow is being cast: its complement if that turns right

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
        """How far round the corner a way with this heading has got. The two sides lie far apart."""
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
