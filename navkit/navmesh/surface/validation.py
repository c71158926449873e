"""Checks that a mesh from a file lies on the detail mesh that came with it."""

from navkit.geometry.arrays import Marks
from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import lerp
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Bool, check_signals, fabs, i32, kernel
from navkit.navmesh.surface.height_query import HeightQuery
from navkit.navmesh.triangles import DetailMesh, TriangleMesh


def lies_on_detail_mesh(mesh: TriangleMesh) -> bool:
    check = DetailMeshCheck(mesh)
    return check.has_true_anchors() and check.has_walls_on_detail_mesh()


@kernel
class DetailMeshCheck:
    """The two tests, with their scratch space."""

    mesh: TriangleMesh
    detail: DetailMesh
    height_query: HeightQuery

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh, self.detail, self.height_query = mesh, mesh.detail, HeightQuery(mesh.detail)

    @kernel(gil=True)
    def has_true_anchors(self) -> Bool:
        """Whether each anchor is under its face, and on the floor that the neighbours lead to."""
        for face in range(self.mesh.face_count if self.mesh.is_stacked else 0):
            check_signals()
            if not self.detail.mesh.touches(self.mesh.anchors[face], self.mesh.middle(face)):
                return False
            for edge in range(3 * face, 3 * face + 3):
                if 0 <= self.mesh.edges[edge].twin < edge and not self._keeps_floor(edge):
                    return False
        return True

    @kernel
    def _keeps_floor(self, portal: i32) -> Bool:
        crossing = lerp(self.mesh.start(portal), self.mesh.end(portal), 0.5)
        near = self._under(face_of(portal), crossing)
        far = self._under(face_of(self.mesh.edges[portal].twin), crossing)
        if NOWHERE in (near, far):
            return False
        step = (
            self.detail.footing(near, crossing).height - self.detail.footing(far, crossing).height
        )
        return fabs(step) <= self.detail.slack

    @kernel(gil=True)
    def has_walls_on_detail_mesh(self) -> Bool:
        """Whether both ends of every wall can be walked to on the detail mesh.

        Where there is only one floor, going from wall to wall spares looking each one up.
        """
        done = Marks(self.mesh.vertex_count)
        vertex: i32
        for first in range(self.mesh.vertex_count):
            vertex = first
            under: i32 = NOWHERE
            while not done.has(vertex):
                check_signals()
                done.mark(vertex)
                wall = self.mesh.vertices[vertex].wall
                start, end = self.mesh.start(wall), self.mesh.end(wall)
                under = (
                    NOWHERE
                    if self.mesh.is_stacked
                    else self.height_query.walk_exactly(under, start, end)
                )
                if under == NOWHERE:
                    under = self._under_end(wall)
                if under == NOWHERE:
                    return False
                vertex = self.mesh.vertices[vertex].after
        return True

    @kernel
    def _under_end(self, wall: i32) -> i32:
        """The detail face at the wall's end, or NOWHERE if either end is off the surface.

        It walks from the wall's middle, since a walk from a corner may set out on another floor.
        """
        start, end = self.mesh.start(wall), self.mesh.end(wall)
        middle = lerp(start, end, 0.5)
        under = self._under(face_of(wall), middle)
        if self.height_query.walk_exactly(under, middle, start) == NOWHERE:
            return NOWHERE
        return self.height_query.walk_exactly(under, middle, end)

    @kernel
    def _under(self, face: i32, point: Vec) -> i32:
        """The detail face at a point of the mesh's face, or NOWHERE."""
        middle = self.mesh.middle(face)
        if self.mesh.is_stacked:
            return self.height_query.walk_exactly(self.mesh.anchors[face], middle, point)
        return self.height_query.walk_exactly(
            self.height_query.floor_at(Position(middle, 0), INFINITY), middle, point
        )
