"""Keeps what an edit overwrites in a mesh, so that the edit can be undone exactly."""

import cython

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.half_edges import face_of
from navkit.native import (
    Address,
    Bool,
    bytes_at,
    i32,
    i64,
    kernel,
    memcpy,
    reserve,
)
from navkit.navmesh.records import FaceCopy, FaceCopyArray, VertexCopy, VertexCopyArray
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.landmarks import Landmarks
from navkit.search.records import LANDMARK_COUNT


@kernel
class MeshPatch:
    """The records in which another state of the mesh differs from the present one."""

    faces: bytes  # `FaceCopy` records
    vertices: bytes  # `VertexCopy` records
    steps: bytes  # those vertices' distances to the landmarks
    face_count: i32  # of the other state, as are the rest
    vertex_count: i32
    is_edited: Bool  # false if that state is the base mesh
    reshaped_faces: i32  # see `MeshUndoLog`


@kernel(inline=True)
def copy_item(target: Address, packed: Address, index: i64, size: i64) -> None:
    memcpy(target, cython.address(packed[index * size]), size)


@kernel
class MeshUndoLog:
    """The old values of the faces and vertices that one edit changes.

    Log a face or a vertex before writing to it. Logging also makes room for a new one.
    """

    mesh: TriangleMesh
    landmarks: Landmarks
    faces: FaceCopyArray
    logged_faces: i32  # how many of `faces` are in use
    reshaped_faces: i32  # in the faces logged after this many, only the dead ends differ
    has_face: Marks  # by face: whether it is logged
    vertices: VertexCopyArray
    logged_vertices: i32  # how many of `vertices` are in use
    has_vertex: Marks  # by vertex: whether it is logged
    steps: IntList  # the logged vertices' distances to the landmarks
    is_open: Bool  # true from `begin` until `end` or `undo`
    face_count: i32  # as it was at `begin`, like the next two
    vertex_count: i32
    is_edited: Bool

    def __init__(self, mesh: TriangleMesh, landmarks: Landmarks) -> None:
        self.mesh, self.landmarks = mesh, landmarks
        self.faces, self.vertices = zeroed("FaceCopy", 64), zeroed("VertexCopy", 64)
        self.has_face, self.has_vertex, self.steps = Marks(0), Marks(0), IntList()
        landmarks.error_bounds, landmarks.has_error_bounds = zeroed("i32", 0), False
        # Outgrowing the present arrays gives the mesh its own, in place of any that it shares.
        self._make_room_for_faces(max(mesh.ranks.shape[0], mesh.edges.shape[0] // 3) + 1)
        landmark_rows = landmarks.steps.shape[0] // LANDMARK_COUNT
        self._make_room_for_vertices(max(mesh.vertices.shape[0], landmark_rows) + 1)
        landmarks.has_error_bounds = True

    @kernel(gil=True)
    def begin(self) -> None:
        """Forget the last edit, and start a new one."""
        self.logged_faces = self.logged_vertices = self.steps.count = 0
        self.is_open = True
        self.has_face.clear()
        self.has_vertex.clear()
        self.face_count, self.vertex_count = self.mesh.face_count, self.mesh.vertex_count
        self.is_edited = self.mesh.index is not None

    @kernel
    def log_face(self, face: i32) -> None:
        self._make_room_for_faces(face + 1)
        if self.has_face.has(face):
            return
        self.has_face.mark(face)
        reserve(self.faces, self.logged_faces + 1)
        self.faces[self.logged_faces] = FaceCopy(
            self.mesh.edges[3 * face],
            self.mesh.edges[3 * face + 1],
            self.mesh.edges[3 * face + 2],
            face,
            self.mesh.ranks[face],
            self.mesh.anchor_of(face),
            0,
        )
        self.logged_faces += 1

    @kernel
    def log_vertex(self, vertex: i32) -> None:
        self._make_room_for_vertices(vertex + 1)
        if self.has_vertex.has(vertex):
            return
        self.has_vertex.mark(vertex)
        reserve(self.vertices, self.logged_vertices + 1)
        self.vertices[self.logged_vertices] = VertexCopy(
            self.mesh.vertices[vertex], vertex, self.landmarks.error_bounds[vertex]
        )
        for landmark in range(LANDMARK_COUNT):
            self.steps.push(self.landmarks.steps[vertex * LANDMARK_COUNT + landmark])
        self.logged_vertices += 1

    @kernel(inline=True)
    def live_face(self, index: i32) -> i32:
        """The face that was logged at this index, or -1 if the mesh no longer has so many."""
        face = self.faces[index].face
        return face if face < self.mesh.face_count else -1

    @kernel(gil=True)
    def end(self) -> MeshPatch:
        """End the edit, and return the patch that leads back to the state at `begin`."""
        patch: MeshPatch = MeshPatch.__new__(MeshPatch)
        faces = cython.cast(Address, cython.address(self.faces[0]))
        vertices = cython.cast(Address, cython.address(self.vertices[0]))
        patch.faces = bytes_at(faces, self.logged_faces * cython.sizeof(FaceCopy))
        patch.vertices = bytes_at(vertices, self.logged_vertices * cython.sizeof(VertexCopy))
        patch.steps = self.steps.packed(0, self.steps.count)
        patch.face_count, patch.vertex_count = self.face_count, self.vertex_count
        patch.is_edited, patch.reshaped_faces = self.is_edited, self.reshaped_faces
        self.is_open = False
        return patch

    @kernel(gil=True)
    def apply(self, patch: MeshPatch) -> None:
        """Write a patch into the mesh, and log what it overwrites."""
        face, vertex = self.faces[0], self.vertices[0]
        size: i64 = cython.sizeof(FaceCopy)
        for index in range(len(patch.faces) // size):
            copy_item(cython.cast(Address, cython.address(face)), patch.faces, index, size)
            self.log_face(face.face)
            self._write_face(face)
        size = cython.sizeof(VertexCopy)
        for index in range(len(patch.vertices) // size):
            copy_item(cython.cast(Address, cython.address(vertex)), patch.vertices, index, size)
            self.log_vertex(vertex.vertex)
            self._write_vertex(vertex, patch.steps, index)
        self.mesh.face_count, self.mesh.vertex_count = patch.face_count, patch.vertex_count
        self.reshaped_faces = patch.reshaped_faces

    @kernel(gil=True)
    def undo(self) -> None:
        """Put back all that has been written since `begin`. It needs no memory."""
        for index in range(self.logged_faces):
            self._write_face(self.faces[index])
        steps = cython.cast(Address, cython.address(self.steps.items[0]))
        for index in range(self.logged_vertices):
            self._write_vertex(self.vertices[index], steps, index)
        self.mesh.face_count, self.mesh.vertex_count = self.face_count, self.vertex_count
        self.is_open = False

    @kernel(inline=True)
    def _write_face(self, face: FaceCopy) -> None:
        self.mesh.edges[3 * face.face] = face.first
        self.mesh.edges[3 * face.face + 1] = face.second
        self.mesh.edges[3 * face.face + 2] = face.third
        self.mesh.ranks[face.face] = face.rank
        self.mesh.set_anchor(face.face, face.anchor)

    @kernel(inline=True)
    def _write_vertex(self, vertex: VertexCopy, steps: Address, row: i64) -> None:
        self.mesh.vertices[vertex.vertex] = vertex.record
        self.landmarks.error_bounds[vertex.vertex] = vertex.error_bound
        target = cython.address(self.landmarks.steps[vertex.vertex * LANDMARK_COUNT])
        copy_item(cython.cast(Address, target), steps, row, LANDMARK_COUNT * cython.sizeof(i32))

    @kernel(gil=True)
    def overwrite(self, source: TriangleMesh) -> None:
        """Replace the whole mesh with another. The landmarks are left to the caller."""
        for face in range(max(source.face_count, self.mesh.face_count)):
            self.log_face(face)
        for vertex in range(max(source.vertex_count, self.mesh.vertex_count)):
            self.log_vertex(vertex)
        self.mesh.face_count, self.mesh.vertex_count = source.face_count, source.vertex_count
        self.reshaped_faces = self.logged_faces
        for edge in range(3 * source.face_count):
            self.mesh.edges[edge] = source.edges[edge]
            self.mesh.ranks[face_of(edge)] = source.ranks[face_of(edge)]
            self.mesh.set_anchor(face_of(edge), source.anchor_of(face_of(edge)))
        for vertex in range(source.vertex_count):
            self.mesh.vertices[vertex] = source.vertices[vertex]

    @kernel
    def _make_room_for_faces(self, count: i32) -> None:
        reserve(self.mesh.ranks, count)
        reserve(self.mesh.edges, 3 * count)
        if self.mesh.is_stacked:
            reserve(self.mesh.anchors, count)
        self.has_face.fit(count)

    @kernel
    def _make_room_for_vertices(self, count: i32) -> None:
        reserve(self.mesh.vertices, count)
        reserve(self.landmarks.error_bounds, count)
        reserve(self.landmarks.steps, count * LANDMARK_COUNT)
        self.has_vertex.fit(count)
