"""Resolves the overlaps between bodies that ORCA could not prevent.

Overlapping bodies are first pushed apart. A body that would still overlap too much then stays where
it was. That is always possible, so an overlap never grows past `MAX_OVERLAP`.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.vectors import (
    add,
    distance_squared,
    dot,
    norm,
    same,
    scale,
    segment_distance_squared,
    sub,
)
from navkit.native import Bool, Ints, f64, i32, kernel, reserve
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.neighbors import PILE_SAMPLE, Neighbors
from navkit.steering.avoid.orca_neighbors import parting_direction
from navkit.steering.records import (
    ASLEEP,
    CONTROLLED,
    IMMOVABLE_OR_ASLEEP,
    ContactPair,
    ContactPairArray,
)

MAX_OVERLAP = 0.04  # as a share of the sum of the two radii
IGNORED_OVERLAP = 0.005  # likewise; leaving this much lets a crowd at rest be still
# Below this ratio of squared distance to the least allowed, two bodies were put down on each other.
PILED = 0.75
CLOSE = 1.08  # pairs within this many times the sum of their radii may need pushing


@kernel
class ContactPairList:
    """The pairs of bodies that are near enough to touch in this step."""

    items: ContactPairArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("ContactPair", 1024)

    @kernel(inline=True)
    def make_room(self, extra: i32) -> None:
        reserve(self.items, self.count + extra + 1)

    @kernel(inline=True)
    def note(self, nearby: Neighbors, index: i32, reach: f64) -> None:
        """Add the pairs of this body and those last found within `reach`.

        So that a pair is listed once, only its larger body adds it, unless the other is asleep.
        """
        radius = nearby.grid.bodies[index].radius
        self.make_room(nearby.count)
        count: i32 = self.count
        for near in range(nearby.count):
            if nearby.squares[near] < reach * reach:
                other = nearby.found[near]
                body = cython.address(nearby.grid.bodies[other])
                self.items[count] = ContactPair(index, other)
                is_larger: Bool = (body.radius < radius) | (
                    (body.radius == radius) & (other > index)
                )
                is_kept: Bool = is_larger | (body.flags & ASLEEP != 0)
                count += is_kept and (
                    not nearby.grid.has_layers or nearby.grid.avoids(other, index)
                )
        self.count = min(count, self.count + PILE_SAMPLE) if nearby.grid.is_piled() else count


@kernel
class Contacts:
    """Holds where each body will end its step, and corrects those ends for overlaps."""

    grid: BodyGrid
    ends: VecArray  # by body: its position after this step
    end_cells: Ints  # by body: its cell there if it was slid along walls, else NOWHERE
    pushed: IntList  # bodies whose new ends have yet to be checked against walls
    is_pushed: Ints  # by body: whether it is in `pushed`
    pairs: ContactPairList  # from all threads
    close_count: i32  # how many of `pairs`, at the front, `push_apart` looks at

    def __init__(self, grid: BodyGrid) -> None:
        self.grid = grid
        self.ends = zeroed("Vec", grid.points.shape[0])
        self.end_cells = zeroed("i32", grid.points.shape[0])
        self.pushed = IntList()
        self.is_pushed = zeroed("i32", grid.points.shape[0])
        self.pairs = ContactPairList()

    @kernel
    def take_pairs(self, pairs: ContactPairList) -> None:
        self.pairs.make_room(pairs.count)
        for index in range(pairs.count):
            self.pairs.items[self.pairs.count + index] = pairs.items[index]
        self.pairs.count += pairs.count

    @kernel
    def pick_close_pairs(self) -> None:
        """Move to the front the few pairs that pushing is likely to concern."""
        close_count: i32 = 0
        for index in range(self.pairs.count):
            pair = self.pairs.items[index]
            close = CLOSE * (
                self.grid.bodies[pair.first].radius + self.grid.bodies[pair.second].radius
            )
            self.pairs.items[index] = self.pairs.items[close_count]
            self.pairs.items[close_count] = pair
            close_count += (
                distance_squared(self.ends[pair.first], self.ends[pair.second]) < close * close
            )
        self.close_count = close_count

    @kernel
    def push_apart(self, ignored: f64) -> Bool:
        """Push apart, once, the overlaps deeper than `ignored`. Returns whether any was pushed."""
        for index in range(self.close_count):
            first, second = self.pairs.items[index].first, self.pairs.items[index].second
            one = cython.address(self.grid.bodies[first])
            other = cython.address(self.grid.bodies[second])
            touching = one.radius + other.radius
            offset = sub(self.ends[second], self.ends[first])
            if dot(offset, offset) >= touching * touching * (1 - ignored) * (1 - ignored):
                continue
            apart = norm(offset)
            direction = (
                scale(offset, 1 / apart) if apart > 0 else parting_direction(one.slot, other.slot)
            )
            share = other.weight / (one.weight + other.weight)
            if (one.flags | other.flags) & IMMOVABLE_OR_ASLEEP:
                share = 0.0 if one.flags & IMMOVABLE_OR_ASLEEP else 1.0
            elif self.grid.is_ranked:
                share = self.grid.share_of_way(first, second, share)
            self._push(first, scale(direction, (apart - touching) * share))
            self._push(second, scale(direction, (touching - apart) * (1 - share)))
        return self.pushed.count > 0

    @kernel(inline=True)
    def _push(self, index: i32, shift: Vec) -> None:
        if self.grid.bodies[index].flags & IMMOVABLE_OR_ASLEEP:
            return
        self.ends[index] = add(self.ends[index], shift)
        if not self.is_pushed[index]:
            self.is_pushed[index] = True
            self.pushed.push(index)

    @kernel(inline=True)
    def take_pushed(self) -> i32:
        index = self.pushed.pop()
        self.is_pushed[index] = False
        return index

    @kernel
    def hold_back(self) -> Bool:
        """Cancel, once, the moves that leave a pair too deep. Returns whether any was cancelled."""
        any_held: Bool = False
        for index in range(self.pairs.count):
            first, second = self.pairs.items[index].first, self.pairs.items[index].second
            least = self.grid.bodies[first].radius + self.grid.bodies[second].radius
            least *= least * (1 - MAX_OVERLAP) * (1 - MAX_OVERLAP)
            before = sub(self.grid.points[second], self.grid.points[first])
            after = sub(self.ends[second], self.ends[first])
            # In one long step they could also pass through each other and end clear.
            tunnels: Bool = (
                dot(before, after) < 0
                and segment_distance_squared(before, after, Vec(0, 0)) < least / 2
            )
            if dot(after, after) >= least and not tunnels:
                continue
            # Bodies put down on top of each other must be free to jostle their way out.
            was = dot(before, before)
            if was < least and (was < PILED * least or dot(after, after) >= was):
                continue
            if (self.grid.bodies[first].flags | self.grid.bodies[second].flags) & CONTROLLED:
                continue  # standing still is no escape from a body that the game moves
            if distance_squared(self.grid.points[first], self.ends[second]) < least:
                first, second = second, first
            if same(self.ends[first], self.grid.points[first]):
                first = second
            self.ends[first] = self.grid.points[first]
            any_held = True
        return any_held
