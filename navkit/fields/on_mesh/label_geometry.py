"""The labels of a flood on a mesh, and their geometry."""

from navkit.fields.records import Gate
from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Vec
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import cross, distance, lerp, manhattan_norm, same, sub
from navkit.native import Array, Bool, Pointer, Struct, f64, fabs, i32, kernel, u64
from navkit.navmesh.areas.tile_cutter import comes_before
from navkit.navmesh.triangles import TriangleMesh


class FaceLabel(Struct):
    """One way from a face to a goal: through a stretch of one of its edges, and on to a root.

    A point of the face that cannot see the root through that stretch bends at the stretch's end.
    """

    root: Vec  # the next bend beyond the stretch, or the source itself
    left: Vec  # the ends of the stretch. Both are the root itself if all of the face sees it
    right: Vec
    after: Vec  # where the way heads from the root
    cost: f64  # from the root to the goal
    digest: u64  # a hash of all but the numbers of faces and labels, which edits change
    rank: i32  # the level at which it is processed: see `rank_of`
    pending: i32  # what is still to be done with it: see `TO_LINKS`
    edge: i32  # by which it came into the face; for a source, the complement of any of its edges
    earlier: i32  # the face's previous label, or 0. A proposal has its number here
    link: i32  # the first link node on the way, or NO_LINK
    is_end: i32  # whether the root is the source: a goal, or a link's entrance


FaceLabelArray = Array[FaceLabel]


@kernel(inline=True)
def bend_of(label: Pointer[FaceLabel], point: Vec) -> Vec:
    """The first point at which the label's way turns, from a point of its face."""
    sight = sub(point, label.root)
    if cross(sub(label.left, label.root), sight) > 0:
        return label.left
    return label.right if cross(sub(label.right, label.root), sight) < 0 else label.root


@kernel(inline=True)
def cost_by(label: Pointer[FaceLabel], point: Vec, rate: f64) -> f64:
    """The cost of the label's way from a point of its face."""
    bend = bend_of(label, point)
    if same(bend, label.root):
        return label.cost + rate * distance(point, bend)
    return label.cost + rate * (distance(point, bend) + distance(bend, label.root))


@kernel(inline=True)
def rooted_at(label: FaceLabel, point: Vec, rate: f64) -> FaceLabel:
    """The label with its root moved to a point that sees the old one."""
    if not same(point, label.root):
        label.cost += rate * distance(point, label.root)
        label.after, label.is_end = label.root, False
    label.root = label.left = label.right = point
    return label


@kernel(inline=True)
def fraction_before_ray(
    root: Vec, bound: Vec, near: Vec, far: Vec, side: f64, tolerance: f64
) -> f64:
    """The share of the segment from `near` to `far` that is short of the ray via `bound`."""
    ray = sub(bound, root)
    slack = tolerance * manhattan_norm(ray)
    at_near, at_far = side * cross(ray, sub(near, root)), side * cross(ray, sub(far, root))
    if at_near > slack:
        return 0
    if at_far <= slack:
        return 1
    return 0.0 if at_near >= -slack else at_near / (at_near - at_far)


@kernel
def is_blocked_by_gate(gate: Gate, mesh: TriangleMesh, edge: i32, corner_error: f64) -> Bool:
    """Whether an edge lies along the gate, or leads to a face that the gate crosses."""
    line = strip_around(gate.start, gate.end, 0)
    a, b = strip_coordinates(line, mesh.start(edge)), strip_coordinates(line, mesh.end(edge))
    if max(fabs(a.y), fabs(b.y)) < corner_error:
        return 0 < (a.x + b.x) / 2 < line.length
    face = face_of(mesh.edges[edge].twin)
    for side in range(3 * face, 3 * face + 3):
        a, b = strip_coordinates(line, mesh.start(side)), strip_coordinates(line, mesh.end(side))
        if min(a.y, b.y) < -corner_error and max(a.y, b.y) > corner_error:
            crossing = lerp(a, b, a.y / (a.y - b.y)).x
            if -corner_error < crossing < line.length + corner_error:
                return True
    return False


@kernel(inline=True)
def portal_of(mesh: TriangleMesh, edge: i32) -> i32:
    """The one of an edge's two sides that stands for both, however faces are numbered."""
    return edge if comes_before(mesh.start(edge), mesh.end(edge)) else mesh.edges[edge].twin


@kernel(inline=True)
def face_of_label(label: Pointer[FaceLabel]) -> i32:
    return face_of(label.edge if label.edge >= 0 else ~label.edge)
