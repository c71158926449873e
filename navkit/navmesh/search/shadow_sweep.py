"""Sweeps the whole of one shadow with cones, and lists the corners in it."""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.map.records import LEFT, NOWHERE, RIGHT, Location
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel, reserve
from navkit.navmesh.records import NO_STEP, WALL, Cone, CornerNode, Sight, SightArray
from navkit.navmesh.search.cones import ConeSearch
from navkit.navmesh.search.corridor_search import ParentTree
from navkit.navmesh.search.shadows import (
    bearing,
    corner_step,
    narrowest_spoke,
    widest_arrival,
    wrap_of,
    wrap_slack,
)
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.landmarks import Landmarks

# Where one sees far, a search's own cones are as quick as a list, since its heuristic stops them.
MAX_PORTALS_IN_SHADOW = 384
MAX_MEAN_PORTALS = 80
SAMPLE_SIZE = 48
ROUND_UP = 1.0000002  # a factor that outweighs the rounding to single precision


@kernel
class ShadowSweep(ConeSearch):
    """It goes depth first. Afterwards, `parents` has the portals that were crossed."""

    sights: SightArray  # from the wall round to straight ahead
    count: i32  # of those
    along_wall: f64  # the bearing of the widest arrival
    turn: i32
    narrowest: Floats  # by step in `parents`: the narrowest portal on the way to it

    def __init__(self, mesh: TriangleMesh, landmarks: Landmarks) -> None:
        ConeSearch.__init__(self, mesh, landmarks, ParentTree(2 * MAX_PORTALS_IN_SHADOW))
        self.goal = Location(Vec(0, 0), NOWHERE)
        self.sights, self.narrowest = zeroed("Sight", 64), zeroed("f64", 0)

    @kernel
    def sweep(self, vertex: i32, turn: i32) -> Bool:
        """Returns false, with no sights, if the shadow is too wide."""
        self.reset()
        arrival = widest_arrival(self.mesh, vertex, turn)
        self.count, self.along_wall, self.turn = 0, bearing(arrival.heading), turn
        self.sweep_shadow(vertex, arrival)
        while self.pool.count > 0:
            if self.parents.count > MAX_PORTALS_IN_SHADOW:
                self.count = 0
                return False
            self.pool.count -= 1
            self._expand_cone(self.pool.cones[self.pool.count])
        self._measure_sights()
        return True

    @kernel
    def _push_cone(self, cone: Cone) -> None:
        self.pool.put(cone)

    @kernel
    def _relax_corner(self, vertex: i32, arrival: CornerNode) -> None:
        """Insert a sight in its place. Until it is measured, its `gate` is a step in `parents`."""
        slack = wrap_slack(arrival.cost, self.mesh.tolerance)
        wrap = wrap_of(arrival.heading, self.along_wall, self.turn) + slack
        reserve(self.sights, self.count + 1)
        place = self.count
        while place > 0 and self.sights[place - 1].wrap < wrap:
            self.sights[place] = self.sights[place - 1]
            place -= 1
        step = corner_step(arrival)
        self.sights[place] = Sight(arrival.cost, wrap, INFINITY, 0, vertex, step, arrival.step)
        self.count += 1

    @kernel
    def _measure_sights(self) -> None:
        reserve(self.narrowest, self.parents.count)
        for step in range(self.parents.count):
            crossed = self.parents.steps[step]
            before = INFINITY if crossed.previous == NO_STEP else self.narrowest[crossed.previous]
            self.narrowest[step] = min(before, self.mesh.edges[crossed.edge].width)
        for index in range(self.count):
            sight = cython.address(self.sights[index])
            sight.narrowest_spoke = narrowest_spoke(self.mesh, sight.vertex) / ROUND_UP
            last, sight.gate = sight.gate, WALL
            if last != NO_STEP:
                sight.narrowest = self.narrowest[last] * ROUND_UP
                gate = self.mesh.edges[self.parents.steps[last].edge].twin
                sight.gate = gate if self.mesh.edges[gate].first_rank > 0 else WALL


@kernel(gil=True)
def has_short_sights(mesh: TriangleMesh, landmarks: Landmarks) -> Bool:
    """Whether the mesh's shadows are small enough to be worth keeping, judged by a sample."""
    sweep: ShadowSweep = ShadowSweep(mesh, landmarks)
    corners: Ints = mesh.vertices.base["is_reflex"].nonzero()[0].astype("i4")
    count: i64 = min(corners.shape[0], SAMPLE_SIZE)
    portals: i64 = 0
    for index in range(count):
        sweep.sweep(corners[index * corners.shape[0] // count], RIGHT if index % 2 else LEFT)
        portals += sweep.parents.count
    return portals <= MAX_MEAN_PORTALS * count
