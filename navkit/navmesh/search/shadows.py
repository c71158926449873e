"""The geometry of the exact search at a corner: which way a path wraps it, and what it hides."""

from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import cross, dot, lerp, manhattan_norm, sub
from navkit.map.records import LEFT, RIGHT, Pivot
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.navmesh.records import NO_STEP, WALL, CornerNode
from navkit.navmesh.triangles import TriangleMesh

# The share of the usual slack that applies straight ahead. It is small because a turn that is lost
# in one short wall adds up over the walls that continue it.
SLACK_AHEAD = 0.001
WRAP_ROUNDING = 1e-6


@kernel(inline=True)
def wrap_side(mesh: TriangleMesh, edge: i32, heading: Vec) -> i32:
    """The side to which a path with this heading can turn round the start of `edge`.

    Returns LEFT, RIGHT, or 0 if the path meets the corner head on.
    """
    corner = mesh.vertices[mesh.edges[edge].vertex]
    back = sub(mesh.vertices[corner.before].point, corner.point)
    forth = sub(mesh.vertices[corner.after].point, corner.point)
    back_side, forth_side = cross(heading, back), cross(heading, forth)
    tolerance = mesh.tolerance
    slack = tolerance * manhattan_norm(heading)
    # The usual cases: both of the corner's walls lie on one side of the line of sight.
    if forth_side < -slack and back_side <= slack + tolerance * manhattan_norm(back):
        return RIGHT
    if back_side > slack and forth_side >= -slack - tolerance * manhattan_norm(forth):
        return LEFT
    # One wall goes on almost straight ahead.
    if forth_side > slack and back_side > SLACK_AHEAD * slack and dot(heading, back) > 0:
        return LEFT
    if back_side < -slack and forth_side < -SLACK_AHEAD * slack and dot(heading, forth) > 0:
        return RIGHT
    if forth_side < -slack or back_side > slack:
        return 0
    if dot(heading, back) < 0 and dot(heading, forth) < 0:
        # Along a wall of no thickness to its tip: the path round is away from this face.
        inside = lerp(mesh.end(edge), mesh.start(previous_edge(edge)), 0.5)
        return RIGHT if cross(heading, sub(inside, corner.point)) > 0 else LEFT
    return 0


@kernel(inline=True)
def leading_point(mesh: TriangleMesh, edge: i32, turn: i32) -> Vec:
    """The corner of this face that is met last when turning round the start of `edge`."""
    return mesh.start(next_edge(edge) if turn == RIGHT else previous_edge(edge))


@kernel(inline=True)
def is_in_shadow(mesh: TriangleMesh, arrival: CornerNode, sight: Vec) -> Bool:
    """Whether the offset `sight` from a corner lies on the side that the arrival turns to."""
    slack = mesh.tolerance * manhattan_norm(arrival.heading)
    slack *= SLACK_AHEAD if dot(arrival.heading, sight) > 0 else 1.0
    return arrival.turn * cross(arrival.heading, sight) > slack


@kernel(inline=True)
def widest_arrival(mesh: TriangleMesh, vertex: i32, turn: i32) -> CornerNode:
    """The arrival along one of a corner's walls. Its shadow holds all others with that turn."""
    corner = mesh.vertices[vertex]
    behind = mesh.vertices[corner.before if turn == RIGHT else corner.after]
    edge = next_edge(behind.wall) if turn == RIGHT else corner.wall
    return CornerNode(0, sub(corner.point, behind.point), edge, NO_STEP, turn, 0)


@kernel(inline=True)
def corner_step(arrival: CornerNode) -> i32:
    """A turn round a corner as one number: twice the edge of arrival, plus 1 for a right turn."""
    return 2 * arrival.edge + (arrival.turn == RIGHT)


@kernel(inline=True)
def turn_of(step: i32) -> i32:
    return RIGHT if step & 1 else LEFT


@kernel(inline=True)
def pivot_of(mesh: TriangleMesh, step: i32) -> Pivot:
    """The reverse of `corner_step`."""
    edge, side = step >> 1, turn_of(step)
    return Pivot(mesh.start(edge), Vec(0, 0), mesh.edges[edge].vertex, face_of(edge), side)


@kernel(inline=True)
def bearing(direction: Vec) -> f64:
    """A pseudo-angle, which grows anticlockwise from 0 to 4 and needs no trigonometry."""
    slope = direction.y / manhattan_norm(direction)
    return 1 + slope if direction.x >= 0 else 3 - slope


@kernel(inline=True)
def wrap_of(heading: Vec, along_wall: f64, turn: i32) -> f64:
    """How far a heading has turned round a corner, from the bearing of the widest arrival."""
    turned = turn * (bearing(heading) - along_wall)
    return turned + (4.0 if turned < -1 else -4.0 if turned > 3 else 0.0)


@kernel(inline=True)
def wrap_slack(length: f64, tolerance: f64) -> f64:
    """How far out the wrap of a line of that length may be, even in single precision."""
    return 2 * tolerance / (length + tolerance) + WRAP_ROUNDING


@kernel
def narrowest_spoke(mesh: TriangleMesh, vertex: i32) -> f64:
    """The width of the narrowest portal that ends at the vertex."""
    least, edge = INFINITY, mesh.edges[previous_edge(mesh.vertices[vertex].wall)].twin
    while edge != WALL:
        least, edge = min(least, mesh.edges[edge].width), mesh.edges[previous_edge(edge)].twin
    return least
