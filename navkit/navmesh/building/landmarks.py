"""Places a mesh's landmarks, and measures the shortest path from each to every vertex.

The distances feed the ALT heuristic (Goldberg and Harrelson, 2005): see
`navkit.search.landmarks`. Each landmark takes one flood of the exact search.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.half_edges import face_of
from navkit.geometry.vectors import clamp, distance
from navkit.map.records import Location
from navkit.native import Ints, check_signals, i64, kernel
from navkit.navmesh.connectivity import RegionForest
from navkit.navmesh.search.corridor_search import ParentTree
from navkit.navmesh.search.polyanya import PolyanyaSearch
from navkit.navmesh.triangles import TriangleMesh
from navkit.scheduler.budget import Budget
from navkit.search.landmarks import LandmarkPicker, Landmarks
from navkit.search.records import LANDMARK_COUNT

# A flood usually takes about 5 units of work a face. Among rows of obstacles lines of sight are
# long, and its work outgrows the map. It is then cut short: distances capped at what it had
# reached still give sound estimates.
WORK_PER_FACE_IN_ONE_FLOOD: i64 = 16
WORK_PER_FACE_IN_ALL: i64 = 64
# Limits that grow with the faces count this many more, to be generous to small maps.
SMALL_MAP_FACES: i64 = 1000


@kernel(gil=True)
def place_landmarks(mesh: TriangleMesh, forest: RegionForest) -> Landmarks:
    """Give each connected region its own landmarks. One flood serves all regions at once."""
    region_of: Ints = zeroed("i32", mesh.vertex_count)
    picker = LandmarkPicker(mesh.vertex_count, mesh.face_count)
    perimeter = 0.0  # a shortest path is shorter than all the walls together
    for vertex in range(mesh.vertex_count):
        wall = mesh.vertices[vertex].wall
        region_of[vertex] = forest.region(face_of(wall), 0)
        point = mesh.start(wall)
        # This score puts the first landmark in a corner of the map.
        picker.note(vertex, region_of[vertex], point.x + point.y)
        perimeter += distance(mesh.start(wall), mesh.end(wall))
    landmarks = Landmarks(mesh.vertex_count, perimeter)
    flood = PolyanyaSearch(mesh, landmarks, ParentTree(1024))
    work_left = WORK_PER_FACE_IN_ALL * (mesh.face_count + SMALL_MAP_FACES)
    for landmark in range(LANDMARK_COUNT):
        allowance = min(work_left, WORK_PER_FACE_IN_ONE_FLOOD * (mesh.face_count + SMALL_MAP_FACES))
        budget = Budget(allowance)
        start_flood(flood, region_of, picker)
        picker.next_round()
        with cython.nogil:
            flood.advance(budget)
        check_signals()
        work_left -= allowance - budget.work_left
        reached = clamp(flood.least_key(), 0, perimeter)
        for vertex in range(mesh.vertex_count):
            arrival = flood.corner_nodes[vertex]
            length = min(arrival.cost, reached) if arrival.stamp == flood.stamp else reached
            landmarks.record(vertex, landmark, length)
            picker.note(vertex, region_of[vertex], length)
    return landmarks


@kernel(gil=True)
def start_flood(flood: PolyanyaSearch, region_of: Ints, picker: LandmarkPicker) -> None:
    """Start from the next landmark of each region."""
    mesh = flood.mesh
    flood.begin_flood()
    for vertex in range(mesh.vertex_count):
        if picker.furthest[region_of[vertex]] == vertex:
            flood.push_start(
                Location(mesh.vertices[vertex].point, face_of(mesh.vertices[vertex].wall))
            )
