"""Where an agent wants to go next, and whether it still can. Each thread has its own follower."""

from typing import Any

import cython

from navkit.fields.field import Field
from navkit.fields.reader import guide_body, swing_off_corners
from navkit.geometry.arrays import IntList
from navkit.geometry.records import Place, Vec
from navkit.geometry.sweeps import strip_round
from navkit.geometry.vectors import (
    add,
    along,
    clamp,
    cross,
    distance,
    dot,
    left_of,
    nearest_on_segment,
    norm,
    same,
    scale,
    sub,
)
from navkit.grid.lookout import lookout_for
from navkit.native import INFINITY, Bool, Pointer, f64, fabs, i32, i64, kernel
from navkit.space.parts import Router
from navkit.space.path_search import PathSearch
from navkit.space.records import NOWHERE, Spot
from navkit.space.surveyor import Surveyor
from navkit.steering.limits import manageable_speed
from navkit.steering.manners import polite_heading, walking_weight
from navkit.steering.records import LIMITED, Progress
from navkit.steering.roster import Roster

# Lengths are in radii.
NEAR_WAYPOINT = 0.3
CROWDED_WAYPOINT = 3.0  # near enough, if others keep it from there
DRIFT = 0.5  # pushed this far off its line it looks again; further in the open
SLIM = 0.75  # the body used for that check: the rest slides past
BERTH = 0.4  # that a crowd gives a corner, as a share of its own radius
WIDEST_BERTH = 24.0
CROWDED_SIGHT = 7.0  # with its last neighbour further off, it is in no crowd
SWING_STRIDE = 0.25  # this and the next are in berths
SWING_LOOKAHEAD = 4.0
WIDEST_SWING = 0.6  # a tangent
SHORT_CUT = 6.0  # a line this short is taken whatever it costs
COST_SLACK = 1.02


@kernel(inline=True)
def is_on_last_leg(progress: Pointer[Progress]) -> Bool:
    return same(progress.onward, Vec(0, 0))


@kernel(inline=True)
def shift_target(progress: Pointer[Progress], position: Vec, target: Vec) -> None:
    """Move the target without counting that as headway made or lost."""
    progress.closest += distance(position, target) - distance(position, progress.target)
    progress.target = target


@kernel
class Follower:
    roster: Roster
    realm: i32  # of the agent last attended to. The next three are for that realm
    surveyor: Surveyor
    lookout: Surveyor
    router: Router  # None if its ground all costs the same
    tools: dict[int, Any]  # those three, for each realm
    field: Field  # the one last consulted
    scratch: IntList

    def __init__(self, roster: Roster) -> None:
        self.roster, self.tools, self.scratch = roster, {}, IntList()
        self.surveyor = self.lookout = Surveyor(roster.ground.tolerance)

    @kernel(inline=True)
    def attend(self, slot: i64) -> None:
        if self.roster.walkers[slot].realm != self.realm:
            self._enter_realm(self.roster.walkers[slot].realm)

    @kernel(takes_gil=True)
    def _enter_realm(self, realm: i32) -> None:
        if realm not in self.tools:
            for stale in self.tools.keys() - self.roster.realms.tariffs.keys():
                del self.tools[stale]
            tariff, router = self.roster.realms.tariff(realm), None
            if tariff.chart is not None:
                search: PathSearch = tariff.ground.new_search()
                search.router.charge(tariff)
                router = search.router
            surveyor = tariff.ground.new_surveyor()
            self.tools[realm] = surveyor, lookout_for(surveyor), router
        self.surveyor, self.lookout, self.router = self.tools[realm]
        self.realm = realm

    @kernel
    def spot(self, slot: i64) -> Spot:
        """An agent in the open moves without keeping track of its cell. This catches up."""
        walker = cython.address(self.roster.walkers[slot])
        self.attend(slot)
        if walker.cell != NOWHERE and not same(walker.located, walker.position):
            self.lookout.gather(
                walker.cell, strip_round(walker.located, walker.position, self.surveyor.tolerance)
            )
            cell = self.lookout.gathered_cell(walker.position)
            if cell == NOWHERE:  # only rounding leads here
                walker.position = walker.located
            else:
                walker.located, walker.cell = walker.position, cell
        return Spot(walker.position, walker.cell)

    @kernel(inline=True)
    def preferred_velocity(self, slot: i32, dt: f64) -> Vec:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        offset = sub(progress.target, walker.position)
        speed = min(walker.max_speed, progress.speed_limit)
        if walker.quirks & LIMITED:
            left = max(norm(offset) + progress.beyond - max(progress.stop_distance, 0.0), 0.0)
            traits = cython.address(self.roster.traits[slot])
            speed = min(speed, manageable_speed(traits, walker.heading, offset, left, dt))
        if dot(offset, offset) <= speed * dt * speed * dt:
            return scale(offset, 1 / dt)
        is_hemmed_in: Bool = (walker.sight < CROWDED_SIGHT * walker.radius) | (
            walker.room < 2 * walker.radius
        )
        heading = polite_heading(progress, offset, walker.radius, is_hemmed_in)
        return scale(heading, speed / norm(heading))

    @kernel(inline=True)
    def is_past_waypoint(self, slot: i32, dt: f64) -> Bool:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        if is_on_last_leg(progress):
            return False
        offset = sub(walker.position, progress.target)
        if norm(offset) <= NEAR_WAYPOINT * walker.radius:
            return True
        if progress.bend * cross(progress.onward, offset) < 0:
            return True  # outside the bend, from where the next waypoint cuts no corner
        if (
            dot(offset, progress.onward) > 0
            and dot(offset, sub(progress.target, progress.sighted_from)) > 0
        ):
            return True
        crowded = min(progress.frustration * progress.stalled, CROWDED_WAYPOINT) * walker.radius
        if norm(offset) < max(walker.max_speed * dt, crowded):
            return self.can_go_straight(slot, add(progress.target, progress.onward))
        return False

    @kernel(inline=True)
    def has_lost_sight(self, slot: i32) -> Bool:
        """It looks only once it has drifted off the line that it last found free."""
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        line = sub(progress.target, progress.sighted_from)
        offset = sub(walker.position, progress.sighted_from)
        # Aside or back, times the line's length.
        drift = max(fabs(cross(line, offset)), -dot(line, offset))
        allowed = DRIFT * max(walker.radius, 0.0 if progress.weighs_costs else walker.room)
        if drift * drift < allowed * allowed * dot(line, line):
            return False
        behind, progress.sighted_from = progress.sighted_from, walker.position
        if not self.sees_target(slot):
            return True
        return progress.weighs_costs != 0 and self._is_dearer(slot, behind)

    @kernel
    def _is_dearer(self, slot: i32, behind: Vec) -> Bool:
        """Whether going straight to the target costs more than going back to its line first."""
        start, target = self.spot(slot), self.roster.progress[slot].target
        back = nearest_on_segment(behind, target, start.point)
        rejoined = self.surveyor.locate_at(self.surveyor.place_toward(start, back), start.point)
        if rejoined.cell == NOWHERE:
            return False
        planned = self.router.line_cost(start, back) + self.router.line_cost(rejoined, target)
        spare = self.router.least_rate * self.roster.walkers[slot].radius
        return self.router.line_cost(start, target) > COST_SLACK * planned + spare

    @kernel
    def can_go_straight(self, slot: i32, point: Vec) -> Bool:
        """Whether the line to the point is free, and short or as cheap as any way can be."""
        if not self.sees(slot, point):
            return False
        start = self.spot(slot)
        length = distance(start.point, point)
        if self.router is None or length < SHORT_CUT * self.roster.walkers[slot].radius:
            return True
        return self.router.line_cost(start, point) <= COST_SLACK * self.router.least_rate * length

    @kernel
    def sees_target(self, slot: i32) -> Bool:
        target = self.roster.progress[slot].target
        return self.sees(slot, target) and self.surveyor.gathered_floor(
            Place(target, self.roster.errands[slot].target_height)
        )

    @kernel
    def sees(self, slot: i32, point: Vec) -> Bool:
        radius = self.roster.ground.felt_radius(SLIM * self.roster.walkers[slot].radius)
        start = self.spot(slot)
        return start.cell != NOWHERE and self.surveyor.cast(start, point, radius).fraction == 1

    @kernel
    def consult_field(self, slot: i32) -> Bool:
        """Take a new target from its field. Returns false if that has not spread this far."""
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        if self.field is None or self.field.number != walker.field_number:
            self._fetch_field(slot)
        progress.sighted_from = walker.position
        radius = self.roster.ground.felt_radius(walker.radius)
        spot = self.spot(slot)
        guide = guide_body(self.field, self.lookout, self.scratch, spot, radius, walker.room)
        if guide.cost == INFINITY:
            return False
        if progress.convoy != 0 and not guide.is_end:
            guide.target = self._swung_wide(slot, spot, guide.target)
        shift_target(progress, walker.position, guide.target)
        ahead = distance(walker.position, guide.target)
        progress.beyond, progress.link = max(guide.cost - ahead, 0.0), guide.link
        progress.onward = Vec(0, 0) if guide.is_end else sub(guide.target, walker.position)
        # Leashes differ, or an army that set off together would consult its field all in one step.
        progress.leash = DRIFT * max(walker.radius, min(walker.room, ahead)) / walking_weight(slot)
        return True

    @kernel
    def _swung_wide(self, slot: i32, spot: Spot, target: Vec) -> Vec:
        """A crowd that aims at a corner runs half its width into the wall, so it aims beside it."""
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        errand = cython.address(self.roster.errands[slot])
        berth = min(BERTH * progress.gathering, WIDEST_BERTH * walker.radius)
        if walker.sight > CROWDED_SIGHT * walker.radius or berth < 2 * walker.radius:
            return target
        line = strip_round(spot.point, target, berth)
        if distance(spot.point, errand.swung_at) > SWING_STRIDE * berth:
            line.length = min(line.length + walker.radius, SWING_LOOKAHEAD * berth)
            self.lookout.gather(spot.cell, line)
            errand.swung_at, errand.swing = (
                spot.point,
                swing_off_corners(self.surveyor.walls, line, self.field.blur),
            )
        offset = sub(target, spot.point)
        return add(
            spot.point,
            along(offset, left_of(offset), clamp(errand.swing, -WIDEST_SWING, WIDEST_SWING)),
        )

    @kernel(takes_gil=True)
    def _fetch_field(self, slot: i32) -> None:
        self.field = self.roster.fields[slot]
