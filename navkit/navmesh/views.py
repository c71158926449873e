"""What can be seen from each corner's shadows: other corners, and parts of faces."""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import rough_norm, sub
from navkit.native import Bool, Ints, f64, i32, i64, kernel
from navkit.navmesh.records import Arrival, View, ViewArray
from navkit.navmesh.triangles import Triangles
from navkit.search.weighted_graph import WIDEST_TURN, WeightedGraph
from navkit.space.records import LEFT, RIGHT

WRAP_SLACK = 1e-3


@kernel(inline=True)
def bearing(direction: Vec) -> f64:
    """Grows anticlockwise from 0 to 4, like an angle but without trigonometry."""
    slope = direction.y / rough_norm(direction)
    return 1 + slope if direction.x >= 0 else 3 - slope


@kernel(inline=True)
def view_holds(view: View, sight: Vec, tolerance: f64) -> Bool:
    """Whether the point at `sight` from the view's corner is in it, or within tolerance."""
    nearness = 1 / (rough_norm(sight) + tolerance / 1024)
    slope, slack = sight.y * nearness, 2 * tolerance * nearness
    turned = (1 + slope if sight.x >= 0 else 3 - slope) - view.first_bearing + slack
    turned += (4.0 if turned < 0 else 0.0) - (4.0 if turned >= 4 else 0.0)
    return turned <= view.span + 2 * slack


@kernel
class Sightings:
    """Filled by an `ExactSearch`, one shadow at a time. Corners are numbered from 0."""

    corner_numbers: Ints  # by vertex
    corners: Ints  # their vertices
    graph: WeightedGraph
    views: ViewArray  # `extra` chains those of one face, from `last_views`; 0 ends the chain
    view_count: i32
    last_views: Ints
    mesh: Triangles
    tolerance: f64
    corner: i32  # whose shadow is being cast: its complement if that turns right

    def __init__(self, mesh: Triangles, most_views: i64) -> None:
        juts = mesh.vertices.base["juts"]
        self.corners = juts.nonzero()[0].astype("i4")
        self.corner_numbers = juts.cumsum(dtype="i4") - 1
        self.graph = WeightedGraph(most_views // 4)
        self.views, self.view_count = zeroed("View", most_views), 1
        self.last_views = zeroed("i32", mesh.face_count)
        self.mesh, self.tolerance = mesh, mesh.tolerance

    @kernel(inline=True)
    def is_full(self) -> Bool:
        return self.view_count == self.views.shape[0] or self.graph.is_full()

    @kernel
    def add_sight(self, vertex: i32, arrival: Arrival) -> None:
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
        return turned + (4.0 if turned < -1 else -4.0 if turned > 3 else 0.0) + turn * WIDEST_TURN

    @kernel
    def add_view(self, face: i32, left: Vec, right: Vec) -> None:
        if self.is_full():
            return
        # A short ray's direction is only roughly known.
        first = bearing(right) - self.tolerance / (32 * rough_norm(right))
        span = bearing(left) + self.tolerance / (32 * rough_norm(left)) - first
        span += 4.0 if span < -1 else -4.0 if span > 3 else 0.0
        self.views[self.view_count] = View(
            first, max(span, 0.0), self.corner, self.last_views[face]
        )
        self.last_views[face] = self.view_count
        self.view_count += 1
