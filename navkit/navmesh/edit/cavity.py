"""Takes the faces that an edit touches out of a mesh, and links new ones in."""

from navkit.geometry.arrays import IntList, Marks
from navkit.geometry.extents import extents_overlap, is_wholly_right
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Extent, Vec
from navkit.geometry.spatial.quadtree import Quadtree
from navkit.native import Bool, i32, kernel
from navkit.navmesh.building.hole_filling import HoleFiller, encode_outer_twin, is_straight
from navkit.navmesh.edit.layers import FloorLayer, do_overlap
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.records import NO_VERTEX, UNMEASURED, WALL, Edge
from navkit.navmesh.triangles import TriangleMesh, nth_edge_of
from navkit.search.landmarks import Landmarks
from navkit.search.records import LANDMARK_COUNT


@kernel
def face_meets(mesh: TriangleMesh, face: i32, extent: Extent) -> Bool:
    """Whether the face overlaps the extent."""
    if not extents_overlap(mesh.extent(face), extent):
        return False
    for edge in range(3 * face, 3 * face + 3):
        if is_wholly_right(extent, mesh.start(edge), mesh.end(edge)):
            return False
    return True


@kernel(inline=True)
def copy_distances(landmarks: Landmarks, place: i32, source: i32) -> None:
    """Give `place` the landmark distances of `source`."""
    landmarks.error_bounds[place] = landmarks.error_bounds[source]
    for landmark in range(LANDMARK_COUNT):
        steps = landmarks.steps[source * LANDMARK_COUNT + landmark]
        landmarks.steps[place * LANDMARK_COUNT + landmark] = steps


@kernel
class Cavity:
    """The set of faces that one edit replaces.

    The mesh's arrays stay packed: a number that falls free goes to the last face or vertex.
    """

    mesh: TriangleMesh
    undo_log: MeshUndoLog
    faces: IntList  # the old faces, whose numbers the new ones take over
    has_face: Marks  # by face: whether it is in `faces`
    is_listed: Marks  # by vertex: whether it is on the rim or in `free_vertices`
    free_vertices: IntList  # the old vertices inside the cavity, whose numbers can be used again

    def __init__(self, undo_log: MeshUndoLog) -> None:
        self.mesh, self.undo_log = undo_log.mesh, undo_log
        self.faces, self.free_vertices = IntList(), IntList()
        self.has_face, self.is_listed = Marks(0), Marks(0)

    @kernel
    def choose(self, index: Quadtree, extent: Extent, layer: FloorLayer) -> None:
        """Take the faces of the layer that overlap the extent."""
        self.has_face.fit(self.mesh.face_count)
        self.has_face.clear()
        self.faces.count = 0
        index.collect(0, extent, self.faces)
        candidates, self.faces.count = self.faces.count, 0
        for place in range(candidates):
            face = self.faces.items[place]
            if face_meets(self.mesh, face, extent) and layer.has(self.mesh, face):
                self._add(face)

    @kernel
    def widen(self) -> None:
        """Add the faces round straight vertices, which mark bottlenecks that may now be gone."""
        met = self.faces.count
        for place in range(3 * met):
            corner = self.mesh.vertices[self.mesh.edges[self.edge_at(place)].vertex]
            before, after = (
                self.mesh.vertices[corner.before].point,
                self.mesh.vertices[corner.after].point,
            )
            if not is_straight(before, corner.point, after, self.mesh.tolerance):
                continue
            edge = corner.wall
            while edge != WALL:
                self._add(face_of(edge))
                edge = self.mesh.edges[previous_edge(edge)].twin

    @kernel(gil=True)
    def lies_flat(self, extent: Extent, layer: FloorLayer) -> Bool:
        """Whether the cavity can be filled in plan, though the mesh is stacked."""
        for index in range(self.faces.count):
            face = self.faces.items[index]
            if face_meets(self.mesh, face, extent) and not layer.has(self.mesh, face):
                return False
        return not do_overlap(self.mesh, self.faces.array())

    @kernel(inline=True)
    def edge_at(self, place: i32) -> i32:
        return nth_edge_of(self.faces, place)

    @kernel(inline=True)
    def is_rim(self, edge: i32) -> Bool:
        """Whether the edge is a portal to a face outside the cavity."""
        twin = self.mesh.edges[edge].twin
        return twin != WALL and not self.has_face.has(face_of(twin))

    @kernel(inline=True)
    def _add(self, face: i32) -> None:
        if not self.has_face.has(face):
            self.has_face.mark(face)
            self.faces.push(face)

    @kernel
    def refill(self, filler: HoleFiller) -> Bool:
        """Replace the old faces with the filler's. False if that leaves a vertex off the walls.

        The widths and the links along walls are left stale.
        """
        self._free_inner_vertices()
        count = filler.corners.count
        while 3 * self.faces.count < count:
            self.faces.push(self.mesh.face_count)
            self.mesh.face_count += 1
        for place in range(self.faces.count):
            self.undo_log.log_face(self.faces.items[place])
        for place in range(count):
            self._link_edge(place, filler.twins.items[place])
        for place in range(count):
            if self.mesh.edges[self.edge_at(place)].vertex == NO_VERTEX:
                wall = self._wall_of_fan(self.edge_at(place))
                if wall == WALL:
                    return False
                self._assign_fan_vertex(wall, filler.points.items[filler.corners.items[place]])
        self._pack_vertices()
        self._pack_faces(count // 3)
        return True

    @kernel
    def _free_inner_vertices(self) -> None:
        self.is_listed.fit(self.mesh.vertex_count)
        self.is_listed.clear()
        self.free_vertices.count = 0
        for place in range(3 * self.faces.count):
            edge = self.edge_at(place)
            if self.is_rim(edge):
                self.is_listed.mark(self.mesh.edges[edge].vertex)
                self.is_listed.mark(self.mesh.edges[next_edge(edge)].vertex)
        for place in range(3 * self.faces.count):
            vertex = self.mesh.edges[self.edge_at(place)].vertex
            self.undo_log.log_vertex(vertex)
            if not self.is_listed.has(vertex):
                self.is_listed.mark(vertex)
                self.free_vertices.push(vertex)

    @kernel
    def _link_edge(self, place: i32, twin: i32) -> None:
        edge = self.edge_at(place)
        if twin >= 0:
            twin = self.edge_at(twin)
        elif twin != WALL:
            twin = encode_outer_twin(twin)
            self.undo_log.log_face(face_of(twin))
            self.mesh.edges[twin].twin = edge
        self.mesh.edges[edge] = Edge(NO_VERTEX, twin, 0, 0, 0)

    @kernel
    def _wall_of_fan(self, first: i32) -> i32:
        """The wall that starts where this edge does, or WALL if faces go all round that point."""
        edge = first
        while self.mesh.edges[edge].twin != WALL:
            edge = next_edge(self.mesh.edges[edge].twin)
            if edge == first:
                return WALL
        return edge

    @kernel
    def _assign_fan_vertex(self, wall: i32, point: Vec) -> None:
        """Give the faces between two walls one vertex: one that any of them has, or a new one."""
        edge, vertex = wall, NO_VERTEX
        while edge != WALL:
            vertex = max(vertex, self.mesh.edges[edge].vertex)
            edge = self.mesh.edges[previous_edge(edge)].twin
        if vertex == NO_VERTEX:
            vertex = self._new_vertex(point)
        self.mesh.vertices[vertex].wall = wall
        self._renumber_fan(vertex)

    @kernel
    def _new_vertex(self, point: Vec) -> i32:
        if self.free_vertices.count == 0:
            self.free_vertices.push(self.mesh.vertex_count)
            self.mesh.vertex_count += 1
        vertex = self.free_vertices.pop()
        self.undo_log.log_vertex(vertex)
        self.mesh.vertices[vertex].point = point
        self.undo_log.landmarks.error_bounds[vertex] = UNMEASURED
        return vertex

    @kernel
    def _renumber_fan(self, vertex: i32) -> None:
        """Write a vertex's number into the edges that start at it."""
        edge = self.mesh.vertices[vertex].wall
        while edge != WALL:
            if self.mesh.edges[edge].vertex != vertex:
                self.undo_log.log_face(face_of(edge))
                self.mesh.edges[edge].vertex = vertex
            edge = self.mesh.edges[previous_edge(edge)].twin

    @kernel
    def _pack_vertices(self) -> None:
        while self.free_vertices.count > 0:
            hole = take_greatest(self.free_vertices, 0)
            self.mesh.vertex_count -= 1
            last = self.mesh.vertex_count
            if hole != last:
                self.undo_log.log_vertex(last)
                self.mesh.vertices[hole] = self.mesh.vertices[last]
                copy_distances(self.undo_log.landmarks, hole, last)
                self._renumber_fan(hole)

    @kernel
    def _pack_faces(self, kept: i32) -> None:
        while self.faces.count > kept:
            hole = take_greatest(self.faces, kept)
            self.mesh.face_count -= 1
            last = self.mesh.face_count
            self.undo_log.log_face(last)
            self.mesh.ranks[hole] = self.mesh.ranks[last]
            self.mesh.set_anchor(hole, self.mesh.anchor_of(last))
            for side in range(3 if hole != last else 0):
                edge = self.mesh.edges[3 * last + side]
                self.mesh.edges[3 * hole + side] = edge
                if edge.twin != WALL:
                    self.undo_log.log_face(face_of(edge.twin))
                    self.mesh.edges[edge.twin].twin = 3 * hole + side


@kernel
def take_greatest(numbers: IntList, first: i32) -> i32:
    """Remove and return the greatest of the numbers from index `first` on."""
    greatest = numbers.pop()
    for index in range(first, numbers.count):
        other = numbers.items[index]
        numbers.items[index], greatest = min(other, greatest), max(other, greatest)
    return greatest
