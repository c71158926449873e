"""The geometry of the exact search at a corner: which way a path wraps it, and what it hides."""

from navkit.geometry.records import Vec
from navkit.geometry.vectors import cross, dot, lerp, manhattan_norm, sub
from navkit.map.records import LEFT, RIGHT
from navkit.native import Bool, i32, kernel
from navkit.navmesh.records import CornerNode
from navkit.navmesh.triangles import TriangleMesh, next_edge, previous_edge

# The share of the usual slack that applies straight ahead. It is small because a turn that is lost
# in one short wall adds up over the walls that continue it.
SLACK_AHEAD = 0.001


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
