"""A mesh's `RayCaster`, which walks from face to face as Detour's raycast does."""

from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import FLAT, Position, Vec
from navkit.geometry.vectors import cross, manhattan_norm, orient, sub
from navkit.map.query.ray_caster import ENDS_ON_OTHER_FLOOR, GRAZE, IN_DOUBT, RayCaster
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import Bool, f64, fabs, i32, kernel
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh


@kernel
class MeshRayCaster(RayCaster):
    mesh: TriangleMesh

    def __init__(self, wall_query: WallQuery, up: i32, mesh: TriangleMesh) -> None:
        RayCaster.__init__(self, wall_query, up)
        self.mesh = mesh

    @kernel
    def walk(self, start: Location, end: Position, radius: f64) -> f64:
        if radius > 0:  # the flood of `cast` is already a walk through few faces
            return IN_DOUBT
        origin, span = start.point, sub(end.point, start.point)
        graze = GRAZE * self.mesh.tolerance * manhattan_norm(span)
        edge = self._first_exit(start, span, graze)
        while edge != WALL:
            right, left = self.mesh.start(edge), self.mesh.end(edge)
            short_of_edge = orient(right, left, end.point)
            margin = GRAZE * self.mesh.tolerance * manhattan_norm(sub(left, right))
            if short_of_edge > margin:
                return self._arrive(Location(end.point, face_of(edge)), end.height)
            twin = self.mesh.edges[edge].twin
            if twin == WALL:
                before = orient(right, left, origin)
                if short_of_edge > -margin or before < margin:
                    break
                self.blocker_start, self.blocker_end = right, left
                self.has_blocker = not self.mesh.is_stacked
                return before / (before - short_of_edge)
            side = cross(span, sub(self.mesh.start(previous_edge(twin)), origin))
            if fabs(side) <= graze or short_of_edge > -margin:
                break
            edge = next_edge(twin) if side > 0 else previous_edge(twin)
        return IN_DOUBT

    @kernel(inline=True)
    def _first_exit(self, start: Location, span: Vec, graze: f64) -> i32:
        """The edge by which the ray's line leaves its first face; WALL if that is in doubt."""
        first = 3 * start.cell
        a = cross(span, sub(self.mesh.start(first), start.point))
        b = cross(span, sub(self.mesh.start(first + 1), start.point))
        c = cross(span, sub(self.mesh.start(first + 2), start.point))
        if min(fabs(a), fabs(b), fabs(c)) <= graze or max(a, b, c) < 0 or min(a, b, c) > 0:
            return WALL
        return first + ((b < 0) & (c > 0)) + 2 * ((c < 0) & (a > 0))

    @kernel(inline=True)
    def _arrive(self, end: Location, height: f64) -> f64:
        is_there: Bool = self.up == FLAT or self.wall_query.is_on_floor(end, height)
        return 1.0 if is_there else ENDS_ON_OTHER_FLOOR
