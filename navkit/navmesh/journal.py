"""What an edit overwrites in a mesh, kept so that it can be put back."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, Marks, doubled, enlarged, zeroed
    from navkit.native import Address, Bool, bytes_at, i32, i64, memcpy
    from navkit.navmesh.records import FaceCopy, FaceCopyArray, VertexCopy, VertexCopyArray
    from navkit.navmesh.triangles import Triangles, face_of
    from navkit.search.landmarks import Landmarks
    from navkit.search.records import LANDMARK_COUNT


@cython.final
@cython.cclass
class MeshPatch:
    """The records in which another state of the mesh differs from the present one."""

    faces: bytes  # `FaceCopy` records
    vertices: bytes  # `VertexCopy` records
    steps: bytes  # their distances to the landmarks
    face_count: i32
    vertex_count: i32
    is_edited: Bool
    reshaped_faces: i32
    wear: i32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def copy_item(target: Address, packed: Address, index: i64, size: i64) -> cython.void:
    memcpy(target, cython.address(packed[index * size]), size)


@cython.final
@cython.cclass
class Journal:
    """Note a face or a vertex before writing to it. That also makes room for a new one."""

    mesh: Triangles
    landmarks: Landmarks
    faces: FaceCopyArray
    noted_faces: i32
    reshaped_faces: i32  # in those noted after this many, only the dead ends differ
    wear: i32  # how many faces have lost their dead ends
    has_face: Marks
    vertices: VertexCopyArray
    noted_vertices: i32
    has_vertex: Marks
    steps: IntList
    first_wear: i32  # this and the next three are as they were at `begin`
    face_count: i32
    vertex_count: i32
    is_edited: Bool

    def __init__(self, mesh: Triangles, landmarks: Landmarks) -> None:
        self.mesh, self.landmarks = mesh, landmarks
        self.faces, self.vertices = zeroed("FaceCopy", 64), zeroed("VertexCopy", 64)
        self.has_face, self.has_vertex, self.steps = Marks(0), Marks(0), IntList()
        landmarks.blurs, landmarks.is_blurred = zeroed("i32", 0), True
        # From here on the mesh has arrays of its own.
        self._grow_faces(mesh.face_count + 1)
        self._grow_vertices(mesh.vertex_count + 1)

    @cython.cfunc
    def begin(self) -> cython.void:
        self.noted_faces = self.noted_vertices = self.steps.count = 0
        self.has_face.clear()
        self.has_vertex.clear()
        self.face_count, self.vertex_count = self.mesh.face_count, self.mesh.vertex_count
        self.is_edited, self.first_wear = self.mesh.index is not None, self.wear

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def note_face(self, face: i32) -> cython.void:
        if face >= self.mesh.ranks.shape[0]:
            self._grow_faces(face + 1)
        if self.has_face.has(face):
            return
        self.has_face.mark(face)
        if self.noted_faces == self.faces.shape[0]:
            self._grow_face_copies()
        self.faces[self.noted_faces] = FaceCopy(
            self.mesh.edges[3 * face],
            self.mesh.edges[3 * face + 1],
            self.mesh.edges[3 * face + 2],
            face,
            self.mesh.ranks[face],
            self.mesh.anchor_of(face),
            0,
        )
        self.noted_faces += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def note_vertex(self, vertex: i32) -> cython.void:
        if vertex >= self.landmarks.blurs.shape[0]:
            self._grow_vertices(vertex + 1)
        if self.has_vertex.has(vertex):
            return
        self.has_vertex.mark(vertex)
        if self.noted_vertices == self.vertices.shape[0]:
            self._grow_vertex_copies()
        self.vertices[self.noted_vertices] = VertexCopy(
            self.mesh.vertices[vertex], vertex, self.landmarks.blurs[vertex]
        )
        self.noted_vertices += 1
        for landmark in range(LANDMARK_COUNT):
            self.steps.push(self.landmarks.steps[vertex * LANDMARK_COUNT + landmark])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def live_face(self, index: i32) -> i32:
        """The face that was noted at that turn, or -1 if the mesh no longer has so many."""
        face = self.faces[index].face
        return face if face < self.mesh.face_count else -1

    @cython.cfunc
    def patch(self) -> MeshPatch:
        """What leads back to the state at `begin`."""
        patch: MeshPatch = MeshPatch.__new__(MeshPatch)
        faces = cython.cast(Address, cython.address(self.faces[0]))
        vertices = cython.cast(Address, cython.address(self.vertices[0]))
        patch.faces = bytes_at(faces, self.noted_faces * cython.sizeof(FaceCopy))
        patch.vertices = bytes_at(vertices, self.noted_vertices * cython.sizeof(VertexCopy))
        patch.steps = self.steps.packed(0, self.steps.count)
        patch.face_count, patch.vertex_count = self.face_count, self.vertex_count
        patch.is_edited, patch.wear = self.is_edited, self.first_wear
        patch.reshaped_faces = self.reshaped_faces
        return patch

    @cython.cfunc
    def apply(self, patch: MeshPatch) -> cython.void:
        face, vertex = self.faces[0], self.vertices[0]
        size: i64 = cython.sizeof(FaceCopy)
        for index in range(len(patch.faces) // size):
            copy_item(cython.cast(Address, cython.address(face)), patch.faces, index, size)
            self.note_face(face.face)
            self.mesh.edges[3 * face.face] = face.first
            self.mesh.edges[3 * face.face + 1] = face.second
            self.mesh.edges[3 * face.face + 2] = face.third
            self.mesh.ranks[face.face] = face.rank
            self.mesh.set_anchor(face.face, face.anchor)
        size = cython.sizeof(VertexCopy)
        for index in range(len(patch.vertices) // size):
            copy_item(cython.cast(Address, cython.address(vertex)), patch.vertices, index, size)
            self.note_vertex(vertex.vertex)
            self.mesh.vertices[vertex.vertex] = vertex.record
            self.landmarks.blurs[vertex.vertex] = vertex.blur
            row = cython.address(self.landmarks.steps[vertex.vertex * LANDMARK_COUNT])
            copy_item(
                cython.cast(Address, row), patch.steps, index, LANDMARK_COUNT * cython.sizeof(i32)
            )
        self.mesh.face_count, self.mesh.vertex_count = patch.face_count, patch.vertex_count
        self.reshaped_faces, self.wear = patch.reshaped_faces, patch.wear

    @cython.cfunc
    def undo(self) -> cython.void:
        """All that has been written since `begin`."""
        patch = self.patch()
        self.begin()
        self.apply(patch)

    @cython.cfunc
    def overwrite(self, source: Triangles) -> cython.void:
        """With all of another mesh. It leaves the landmarks to the caller."""
        for face in range(max(source.face_count, self.mesh.face_count)):
            self.note_face(face)
        for vertex in range(max(source.vertex_count, self.mesh.vertex_count)):
            self.note_vertex(vertex)
        self.mesh.face_count, self.mesh.vertex_count = source.face_count, source.vertex_count
        self.reshaped_faces, self.wear = self.noted_faces, 0
        for edge in range(3 * source.face_count):
            self.mesh.edges[edge] = source.edges[edge]
            self.mesh.ranks[face_of(edge)] = source.ranks[face_of(edge)]
            self.mesh.set_anchor(face_of(edge), source.anchor_of(face_of(edge)))
        for vertex in range(source.vertex_count):
            self.mesh.vertices[vertex] = source.vertices[vertex]

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow_faces(self, count: i32) -> cython.void:
        self.mesh.ranks = enlarged(self.mesh.ranks.base, count)
        self.mesh.edges = enlarged(self.mesh.edges.base, 3 * self.mesh.ranks.shape[0])
        if self.mesh.is_stacked:
            self.mesh.anchors = enlarged(self.mesh.anchors.base, self.mesh.ranks.shape[0])
        self.has_face.fit(self.mesh.ranks.shape[0])

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow_vertices(self, count: i32) -> cython.void:
        self.mesh.vertices = enlarged(self.mesh.vertices.base, count)
        room = self.mesh.vertices.shape[0]
        self.landmarks.blurs = enlarged(self.landmarks.blurs.base, room)[:room].copy()
        self.landmarks.steps = enlarged(self.landmarks.steps.base, room * LANDMARK_COUNT)
        self.has_vertex.fit(room)

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow_face_copies(self) -> cython.void:
        self.faces = doubled(self.faces.base)

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow_vertex_copies(self) -> cython.void:
        self.vertices = doubled(self.vertices.base)
