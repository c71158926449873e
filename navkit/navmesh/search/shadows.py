"""Which way a line of sight wraps a corner, and what then lies in the corner's shadow."""

from navkit.geometry.records import Vec
from navkit.geometry.vectors import cross, dot, lerp, manhattan_norm, sub
from navkit.map.records import LEFT, RIGHT
from navkit.native import Bool, i32, kernel
from navkit.navmesh.records import CornerNode
from navkit.navmesh.triangles import TriangleMesh, next_edge, previous_edge

# Of the usual slack. A turn that is lost in a short wall adds up over those that continue it.
SLACK_AHEAD = 0.001


@kernel(inline=True)
def wrap_side(mesh: TriangleMesh, edge: i32, heading: Vec) -> i32:
    """The side to which a line of sight can wrap the corner, or 0 if it meets it head on."""
    corner = mesh.vertices[mesh.edges[edge].vertex]
    back = sub(mesh.vertices[corner.before].point, corner.point)
    forth = sub(mesh.vertices[corner.after].point, corner.point)
    back_side, forth_side = cross(heading, back), cross(heading, forth)
    tolerance = mesh.tolerance
    slack = tolerance * manhattan_norm(heading)
    if forth_side < -slack and back_side <= slack + tolerance * manhattan_norm(back):
        return RIGHT
    if back_side > slack and forth_side >= -slack - tolerance * manhattan_norm(forth):
        return LEFT
    if forth_side > slack and back_side > SLACK_AHEAD * slack and dot(heading, back) > 0:
        return LEFT
    if back_side < -slack and forth_side < -SLACK_AHEAD * slack and dot(heading, forth) > 0:
        return RIGHT
    if forth_side < -slack or back_side > slack:
        return 0
    if dot(heading, back) < 0 and dot(heading, forth) < 0:
        # Along a wall of no thickness to its tip: the way round is away from this face.
        inside = lerp(mesh.end(edge), mesh.start(previous_edge(edge)), 0.5)
        return RIGHT if cross(heading, sub(inside, corner.point)) > 0 else LEFT
    return 0


@kernel(inline=True)
def leading_point(mesh: TriangleMesh, edge: i32, turn: i32) -> Vec:
    """The far corner that one meets last in this face, turning round the start of `edge`."""
    return mesh.start(next_edge(edge) if turn == RIGHT else previous_edge(edge))


@kernel(inline=True)
def is_in_shadow(mesh: TriangleMesh, arrival: CornerNode, sight: Vec) -> Bool:
    slack = mesh.tolerance * manhattan_norm(arrival.heading)
    slack *= SLACK_AHEAD if dot(arrival.heading, sight) > 0 else 1.0
    return arrival.turn * cross(arrival.heading, sight) > slack
