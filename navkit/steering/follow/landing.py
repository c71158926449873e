"""Finds room for an agent at the far end of a link, so that it lands on nobody."""

import cython

from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import along, left_of, unit
from navkit.map.records import NOWHERE, Location
from navkit.native import f64, i32, kernel
from navkit.steering.follow.follower import PathFollower
from navkit.steering.follow.motion_limits import turned_toward
from navkit.steering.follow.occupancy import Occupancy
from navkit.steering.pool import AgentPool
from navkit.steering.records import NOBODY

# Lengths are in radii. Places are tried on rings round the link's end, one radius apart.
NEAR_RINGS = 3  # these are always tried
MAX_RINGS = 48
PLACES_PER_RING = 6  # times the ring's number, which sets them about a radius apart
FULL_TURN = 6.283185307179586


@kernel
class Landings:
    """Each place is reached by sliding from the link's end, so none is behind a wall."""

    pool: AgentPool
    follower: PathFollower
    bodies: Occupancy
    end: Location  # of the link, clear of walls
    radius: f64  # of the agent
    onward: Vec  # the side that is tried first

    def __init__(self, follower: PathFollower) -> None:
        self.pool, self.follower = follower.pool, follower
        self.bodies = Occupancy(self.pool, False)

    @kernel(gil=True)
    def find(self, slot: i32, end: Position, first_far: i32, last_far: i32) -> Location:
        """A free place on the near rings, or else on that range of the far ones; else NOWHERE."""
        agent = cython.address(self.pool.agents[slot])
        self.radius, self.onward = agent.radius, unit(agent.heading)
        self.end = self.pool.clear_location(end, agent.position, agent.radius, agent.filter_id)
        if self.end.cell == NOWHERE:
            return self.end
        self.follower.select_filter(slot)
        self.bodies.gather(slot, self.end.point, max(last_far, NEAR_RINGS) * agent.radius)
        for ring in range(last_far + 1):
            if ring <= NEAR_RINGS or ring >= first_far:
                found = self._find_on_ring(ring, end.height)
                if found.cell != NOWHERE:
                    return found
        return Location(end.point, NOWHERE)

    @kernel
    def _find_on_ring(self, ring: i32, height: f64) -> Location:
        count, direction = max(PLACES_PER_RING * ring, 1), self.onward
        for _ in range(count):
            wanted = along(self.end.point, direction, ring * self.radius)
            if self.bodies.first_overlapped(Position(wanted, height)) == NOBODY:
                found = self.follower.slide(self.end, wanted, self.radius)
                if self.bodies.first_overlapped(self.follower.wall_query.place_of(found)) == NOBODY:
                    return found
            direction = turned_toward(direction, left_of(direction), FULL_TURN / count)
        return Location(self.end.point, NOWHERE)
