"""Finds the places where a formation's members end.

A place that walls cut off is replaced by the free spot that is the shortest walk from the middle.
The work is done in short steps, and goes on if the map is edited between them.
"""

import cython
import numpy as np

from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.records import Position, PositionArray, Vec, VecArray
from navkit.geometry.vectors import along, cross, distance, distance_squared, dot, left_of, sub
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel, reserve

MIN_SEPARATION = 0.95  # of two radii: a crowd whose shape is kept may overlap a little
MAX_NODES_PER_PLACE = 64  # the flood for free spots gives up after this many
HALF_LATTICE: i64 = 1 << 24  # it tells this many squares apart, on each side of the middle
LOOKOUT_COUNT = 3


@kernel
class FinalPlaces:
    """Lays a shape on the ground round its middle, with room for a body on each place."""

    wall_query: WallQuery
    version: i64  # of the map, at the last step
    goal: Position
    before: Vec  # a point of the route just short of the goal
    middle: Location  # where the goal is on the map
    ahead: Vec  # the unit direction in which the shape faces
    radius: f64  # of the largest member
    wanted: VecArray  # by member: where it would stand if there were no walls
    places: PositionArray  # by member
    cells: Ints  # by member: that of its place, or NOWHERE while it has none
    taken: VecList  # the points of the places, in the order that they were given
    homeless: i32  # how many have none
    radii: Floats  # by member; empty unless their wanted places may overlap
    spacing: f64  # between the spots outside the shape
    looks: i32  # how often it has looked for a member's place, from one lookout after another
    lookout: Location
    # The flood for free spots: where it has got to, the cells there, and the squares that it has.
    nodes: PositionArray
    node_cells: IntList
    seen: set[int]
    node: i32  # the next to spread from
    stale_nodes: i32  # the cells of this many are from before an edit
    floods: i32  # how many have ended

    def __init__(
        self, goal: Position, before: Vec, ahead: Vec, radius: f64, wanted: VecArray, spacing: f64
    ) -> None:
        self.goal, self.before, self.ahead, self.spacing = goal, before, ahead, spacing
        self.radius, self.wanted, self.homeless = radius, wanted, wanted.shape[0]
        self.places, self.taken = zeroed("Position", self.homeless), VecList()
        self.cells = np.full(self.homeless, NOWHERE, np.int32)
        self.nodes, self.node_cells = zeroed("Position", 256), IntList()
        self.radii, self.version = zeroed("f64", 0), -1

    @kernel(gil=True)
    def keep_apart(self, radii: Floats) -> None:
        """For a shape that the members' own positions gave: drop the places that overlap."""
        self.radii = radii

    @kernel(gil=True)
    def step(self, wall_query: WallQuery, version: i64) -> Bool:
        """Work on the map of that version. Returns whether all have their `places`."""
        self.wall_query = wall_query
        if version != self.version:
            self.middle = wall_query.locate_at(self.goal, self.before)
            self.version, self.stale_nodes, self.lookout.cell = (
                version,
                self.node_cells.count,
                NOWHERE,
            )
        if self.middle.cell == NOWHERE or self.homeless == 0 or self.floods == 2:
            for member in range(self.wanted.shape[0]):
                if self.cells[member] == NOWHERE:  # the ground is too small for them all
                    self.places[member] = wall_query.place_of(self.middle)
            return True
        if self.looks < LOOKOUT_COUNT * self.wanted.shape[0]:
            self._keep_shape()
        else:
            self._fill_free_spot(self.spacing if self.floods == 0 else 2 * self.radius)
        return False

    @kernel(gil=True)
    def _give(self, member: i32, location: Location) -> None:
        self.places[member], self.cells[member] = self.wall_query.place_of(location), location.cell
        self.taken.push(location.point)
        self.homeless -= 1

    @kernel(gil=True)
    def _keep_shape(self) -> None:
        """Keep the next place if it is in sight of the middle, or of a point behind or ahead."""
        turn, member = self.looks // self.wanted.shape[0], self.looks % self.wanted.shape[0]
        self.looks += 1
        if member == 0 or self.lookout.cell == NOWHERE:
            reach = 0.0
            for other in range(self.wanted.shape[0]):
                reach = max(reach, distance(self.middle.point, self.wanted[other]))
            side = 0 if turn == 0 else -1 if turn == 1 else 1
            end = along(self.middle.point, self.ahead, side * reach)
            self.lookout = self.wall_query.slide(self.middle, end, self.radius)
        if self.cells[member] == NOWHERE and not self._overlaps(member):
            self._keep_if_seen(member, self.lookout)

    @kernel(gil=True)
    def _keep_if_seen(self, member: i32, lookout: Location) -> None:
        point = self.wanted[member]
        if self.wall_query.cast(lookout, point, self.radius).fraction == 1:
            cell = self.wall_query.gathered_cell(point)
            if cell != NOWHERE:
                self._give(member, Location(point, cell))

    @kernel(gil=True)
    def _overlaps(self, member: i32) -> Bool:
        for other in range(self.radii.shape[0]):
            least = MIN_SEPARATION * (self.radii[member] + self.radii[other])
            squared = distance_squared(self.wanted[member], self.wanted[other])
            if self.cells[other] != NOWHERE and squared < least * least:
                return True
        return False

    @kernel(gil=True)
    def _fill_free_spot(self, spacing: f64) -> None:
        """Take one step of a flood from the middle, and give away the spot if it is free."""
        if self.node == 0:
            self.seen, self.node_cells.count, self.stale_nodes = set(), 0, 0
            self._reach(self.middle, spacing / 2)
        here = Location(self.nodes[self.node].point, self.node_cells.items[self.node])
        if self.node < self.stale_nodes:
            here = self.wall_query.locate_at(self.nodes[self.node], self.middle.point)
        if here.cell != NOWHERE:
            if self._is_free(here.point, spacing):
                self._give(self._nearest_homeless(here.point), here)
            self._spread(here, spacing / 2)
        self.node += 1
        if self.node in (self.node_cells.count, MAX_NODES_PER_PLACE * self.wanted.shape[0]):
            self.node, self.floods = 0, self.floods + 1

    @kernel(gil=True)
    def _spread(self, here: Location, stride: f64) -> None:
        for way in range(9):
            end = along(here.point, self.ahead, (way // 3 - 1) * stride)
            end = along(end, left_of(self.ahead), (way % 3 - 1) * stride)
            if self._square_of(end, stride) not in self.seen:
                self._reach(self.wall_query.slide(here, end, self.radius), stride)

    @kernel(gil=True)
    def _reach(self, location: Location, stride: f64) -> None:
        square = self._square_of(location.point, stride)
        if square not in self.seen:
            reserve(self.nodes, self.node_cells.count + 1)
            self.nodes[self.node_cells.count] = self.wall_query.place_of(location)
            self.node_cells.push(location.cell)
            self.seen.add(square)

    @kernel(gil=True)
    def _square_of(self, point: Vec, stride: f64) -> i64:
        """A number for the square, half a stride wide, that holds the point."""
        offset = sub(point, self.middle.point)
        row = cython.cast(i64, 2 * dot(self.ahead, offset) / stride + HALF_LATTICE + 0.5)
        column = cython.cast(i64, 2 * cross(self.ahead, offset) / stride + HALF_LATTICE + 0.5)
        return 2 * HALF_LATTICE * row + column

    @kernel
    def _is_free(self, point: Vec, spacing: f64) -> Bool:
        room = spacing - self.wall_query.tolerance
        for index in range(self.taken.count - 1, -1, -1):  # the flood is nearest to the latest
            if distance_squared(self.taken.items[index], point) < room * room:
                return False
        return True

    @kernel
    def _nearest_homeless(self, point: Vec) -> i32:
        nearest: i32 = -1
        least = INFINITY
        for member in range(self.wanted.shape[0]):
            squared = distance_squared(self.wanted[member], point)
            if squared < least and self.cells[member] == NOWHERE:
                nearest, least = member, squared
        return nearest
