"""The geometry of a way across a face of a mesh."""

from navkit.fields.records import FaceLabel, Gate
from navkit.geometry.records import Vec
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import cross, distance, lerp, manhattan_norm, same, sub
from navkit.native import Bool, Pointer, f64, fabs, i32, kernel
from navkit.navmesh.areas.face_splitter import comes_before
from navkit.navmesh.triangles import TriangleMesh, face_of


@kernel(inline=True)
def bend_of(way: Pointer[FaceLabel], point: Vec) -> Vec:
    """Where the way from a point of its face first turns."""
    sight = sub(point, way.root)
    if cross(sub(way.left, way.root), sight) > 0:
        return way.left
    return way.right if cross(sub(way.right, way.root), sight) < 0 else way.root


@kernel(inline=True)
def cost_by(way: Pointer[FaceLabel], point: Vec, rate: f64) -> f64:
    bend = bend_of(way, point)
    if same(bend, way.root):
        return way.cost + rate * distance(point, bend)
    return way.cost + rate * (distance(point, bend) + distance(bend, way.root))


@kernel(inline=True)
def rooted_at(way: FaceLabel, point: Vec, rate: f64) -> FaceLabel:
    if not same(point, way.root):
        way.cost += rate * distance(point, way.root)
        way.after, way.is_end = way.root, False
    way.root = way.left = way.right = point
    return way


@kernel(inline=True)
def fraction_before_ray(
    root: Vec, bound: Vec, near: Vec, far: Vec, side: f64, tolerance: f64
) -> f64:
    """How much of the way from `near` to `far` is not past the ray through `bound`."""
    ray = sub(bound, root)
    slack = tolerance * manhattan_norm(ray)
    at_near, at_far = side * cross(ray, sub(near, root)), side * cross(ray, sub(far, root))
    if at_near > slack:
        return 0
    if at_far <= slack:
        return 1
    return 0.0 if at_near >= -slack else at_near / (at_near - at_far)


@kernel
def is_blocked_by_gate(gate: Gate, mesh: TriangleMesh, edge: i32, blur: f64) -> Bool:
    """Whether it lies on the gate, as a bottleneck does, or leads to a face across it."""
    line = strip_around(gate.start, gate.end, 0)
    a, b = strip_coordinates(line, mesh.start(edge)), strip_coordinates(line, mesh.end(edge))
    if max(fabs(a.y), fabs(b.y)) < blur:
        return 0 < (a.x + b.x) / 2 < line.length
    face = face_of(mesh.edges[edge].twin)
    for side in range(3 * face, 3 * face + 3):
        a, b = strip_coordinates(line, mesh.start(side)), strip_coordinates(line, mesh.end(side))
        if min(a.y, b.y) < -blur and max(a.y, b.y) > blur:
            crossing = lerp(a, b, a.y / (a.y - b.y)).x
            if -blur < crossing < line.length + blur:
                return True
    return False


@kernel(inline=True)
def portal_of(mesh: TriangleMesh, edge: i32) -> i32:
    """One of its two sides, whichever way the faces are numbered."""
    return edge if comes_before(mesh.start(edge), mesh.end(edge)) else mesh.edges[edge].twin


@kernel(inline=True)
def face_of_label(way: Pointer[FaceLabel]) -> i32:
    return face_of(way.edge if way.edge >= 0 else ~way.edge)
