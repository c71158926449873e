"""A corridor of faces with pins in it: points that the path must pass through."""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import same
from navkit.map.query.widen import PivotList
from navkit.map.records import Location, Pivot
from navkit.native import Bool, i32, kernel
from navkit.navmesh.areas.clear_spans import ClearSpans
from navkit.navmesh.records import WALL
from navkit.navmesh.search.funnel import Funnel
from navkit.navmesh.triangles import TriangleMesh

# A corridor is not taken round a vertex that has more faces than this on its other side.
MAX_FACES_ROUNDED = 64


@kernel(inline=True)
def portal_after(mesh: TriangleMesh, portal: i32, keeps_end: Bool) -> i32:
    """The next portal out of the face that one enters, turning round its end or its start."""
    return mesh.edges[next_edge(portal) if keeps_end else previous_edge(portal)].twin


@kernel
class ClearFunnel(Funnel):
    """A funnel through the parts of the portals where a body is clear of walls."""

    spans: ClearSpans

    def __init__(self, spans: ClearSpans) -> None:
        Funnel.__init__(self, spans.mesh, IntList())
        self.spans = spans

    @kernel
    def take_portal(self, edge: i32) -> None:
        left = self.spans.start(edge)
        self.take_ends(edge, left, self.spans.end(edge))


@kernel
class PinnedCorridor:
    """The portals and the pins. The first and last pins are the path's ends.

    A pin is a `Pivot` whose `corner` is the number of portals before its face. A leg is the part
    between two pins. A detour leads round the other side of a vertex.
    """

    mesh: TriangleMesh
    portals: IntList  # in order, each as an edge of the face that it enters
    pins: PivotList
    spans: ClearSpans
    funnel: ClearFunnel
    detour: IntList  # portals that could replace those from `run_start` up to `run_stop`
    run_start: i32
    run_stop: i32
    rest: IntList  # scratch space for the portals after those
    scanned: i32  # the portal at which the leg's last bend was found

    def __init__(self, spans: ClearSpans) -> None:
        self.mesh, self.portals, self.pins = spans.mesh, IntList(), PivotList()
        self.spans, self.funnel = spans, ClearFunnel(spans)
        self.detour, self.rest = IntList(), IntList()

    @kernel(inline=True)
    def pin(self, location: Location, passed: i32) -> None:
        self.pins.push(Pivot(location.point, Vec(0, 0), passed, location.cell, 0))

    @kernel
    def begin_leg(self, leg: i32) -> None:
        """Start the funnel on the leg from this pin to the next."""
        first, last = self.pins.items[leg], self.pins.items[leg + 1]
        self.funnel.portals.count, self.scanned = 0, first.corner
        for index in range(last.corner - 1, first.corner - 1, -1):
            edge, count = self.portals.items[index], self.funnel.portals.count
            if count > 0 and self.funnel.portals.items[count - 1] == self.mesh.edges[edge].twin:
                self.funnel.portals.count -= 1  # there and back, to a pin that was left out
            else:
                self.funnel.portals.push(edge)
        self.funnel.begin(Location(first.point, first.cell), Location(last.point, last.cell))

    @kernel(inline=True)
    def is_in_open_ground(self, bend: Pivot) -> Bool:
        """Whether a bend that the funnel has made is at a vertex that lies on no wall."""
        vertex = cython.address(self.mesh.vertices[bend.corner])
        return self.mesh.edges[vertex.wall].twin != WALL and same(bend.point, vertex.point)

    @kernel
    def find_detour_at_bend(self, leg: i32, point: Vec) -> Bool:
        """Look for a detour round a vertex at which the leg bends. Ask in their order."""
        for index in range(self.scanned, self.pins.items[leg + 1].corner):
            is_end: Bool = same(self.mesh.end(self.portals.items[index]), point)
            if is_end or same(self.mesh.start(self.portals.items[index]), point):
                self.scanned = index
                return self._find_run(index, is_end, leg, leg + 1) and self._go_round(is_end)
        return False

    @kernel
    def find_detour_at_pin(self, pin: i32, is_end: Bool) -> Bool:
        """Look for a detour round the end, or the start, of the pin's portal."""
        index = self.pins.items[pin].corner - 1
        return self._find_run(index, is_end, pin - 1, pin + 1) and self._go_round(is_end)

    @kernel
    def _find_run(self, index: i32, is_end: Bool, before: i32, after: i32) -> Bool:
        """Find the portals that share an end with this one. All must lie between the pins."""
        portals, first, last = self.portals.items, index, index
        while first > 0 and portals[first] == portal_after(self.mesh, portals[first - 1], is_end):
            first -= 1
        while last + 1 < self.portals.count and portals[last + 1] == portal_after(
            self.mesh, portals[last], is_end
        ):
            last += 1
        self.run_start, self.run_stop = first, last + 1
        is_open_ended: Bool = after == self.pins.count - 1
        return self.pins.items[before].corner <= first and (
            is_open_ended or self.pins.items[after].corner > self.run_stop
        )

    @kernel
    def _go_round(self, is_end: Bool) -> Bool:
        """List the detour. False if a wall or a narrow portal is in the way."""
        self.detour.count = 0
        portal = self.mesh.edges[self.portals.items[self.run_start]].twin
        for _ in range(MAX_FACES_ROUNDED):
            portal = portal_after(self.mesh, portal, not is_end)
            if portal == WALL:
                return False
            self.mesh.complete(face_of(portal))
            if not self.spans.is_open(portal):
                return False
            self.detour.push(portal)
            if face_of(portal) == face_of(self.portals.items[self.run_stop - 1]):
                return True
        return False

    @kernel
    def take_detour(self, next_pin: i32) -> None:
        """Put the detour into the corridor, and renumber the pins from `next_pin` on."""
        self.rest.count = 0
        while self.portals.count > self.run_stop:
            self.rest.push(self.portals.pop())
        self.portals.count = self.run_start
        for index in range(self.detour.count):
            self.portals.push(self.detour.items[index])
        for later in range(next_pin, self.pins.count):
            self.pins.items[later].corner += self.portals.count - self.run_stop
        while self.rest.count > 0:
            self.portals.push(self.rest.pop())

    @kernel(inline=True)
    def move_pin(self, pin: i32, place: i32, point: Vec) -> None:
        """Take the detour, and move the pin to a point of the detour's portal at index `place`."""
        self.take_detour(pin + 1)
        moved = cython.address(self.pins.items[pin])
        moved.point, moved.corner = point, self.run_start + place + 1
        moved.cell = face_of(self.detour.items[place])
