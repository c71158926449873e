"""Finds the paths, fields and detours that agents wait for, as one resumable job."""

import cython

from navkit.fields.field import Field
from navkit.geometry.records import Place
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import MOST_RESTARTS, Budget
from navkit.space.ground import Tariff
from navkit.space.parts import plain_options
from navkit.space.path import Path
from navkit.space.path_search import PathSearch
from navkit.space.records import NOWHERE, TO_THE_POINTS, WORK_PER_QUERY, Options, Spot
from navkit.steering.bypass import Bypass
from navkit.steering.courses import Courses
from navkit.steering.diversion import CALM_SPELLS, Diversion, may_be_diverted
from navkit.steering.headway import TIME_TO_RETHINK
from navkit.steering.orders import Orders
from navkit.steering.party import Party, form_company, misses_goal
from navkit.steering.records import (
    BLOCKED,
    BY_FIELD,
    BYPASSING,
    DIVERTING,
    MOVING,
    NO_PATH,
    PATHFINDING,
    PLANNING,
    QUEUED,
    SCOUTING,
    SPREADING,
    WANTS_BYPASS,
    WANTS_DETOUR,
    WANTS_DIVERSION,
    WANTS_NOTHING,
    WANTS_PATH,
    Errand,
)
from navkit.steering.roster import Roster

AGENTS_A_ROUND: i64 = 64
SLOTS_PER_WORK: i64 = 32  # looked over for standing bodies


@kernel(gil=True)
def walking_options(tariff: Tariff, radius: f64, takes_links: Bool) -> Options:
    options = plain_options(radius, 0, True, takes_links)
    options.smooth = TO_THE_POINTS
    return tariff.ground.choose_method("auto", "auto", tariff, options)


@kernel
class Planner:
    """Serves the queue in short rounds, so that no request waits behind a whole army."""

    roster: Roster
    courses: Courses
    search: PathSearch
    bypass: Bypass  # made when first needed
    diversion: Diversion
    round_left: i64
    slot: i32  # whose plan is under way, or -1
    wish: i32
    stage: i32
    errand: Errand  # as it was when that began
    party: Party
    field: Field
    spot: Spot
    tariff: Tariff
    restarts: i32  # of the plan that is under way or next

    def __init__(self, orders: Orders) -> None:
        self.roster, self.courses = orders.roster, orders.courses
        self.slot = -1

    @property
    def waiting(self) -> int:
        """How many agents wait for a path or a detour."""
        count = self.roster.wanting
        if self.slot >= 0 and self._is_still_wanted():
            count += 0 if self.roster.errands[self.slot].wants & ~QUEUED else 1
        return count

    @property
    def is_starved(self) -> bool:
        return self._starves()

    @kernel(gil=True)
    def _starves(self) -> Bool:
        is_search: Bool = self.slot >= 0 and self.stage not in (SPREADING, DIVERTING)
        return is_search and self.restarts >= MOST_RESTARTS

    def begin_round(self) -> None:
        self.round_left = min(len(self.roster.queue), AGENTS_A_ROUND)

    def run(self, budget: Budget) -> bool:
        self.roster.follow_map()
        while self.slot >= 0 or self.round_left > 0:
            if budget.is_spent():
                return False
            if self.slot < 0:
                budget.spend(self._begin_next())
            elif self._is_still_wanted():
                self._advance(Budget() if self._starves() and not budget.is_patient else budget)
            else:
                self._end()
        return True

    def result(self) -> None:
        self.run(Budget())

    @kernel(gil=True)
    def interrupt(self) -> None:
        """The map has changed. The plan under way starts over, ahead of all others."""
        slot, restarts = self.slot, self.restarts + (self.stage != SPREADING)
        self._give_back()
        if slot < 0:
            return
        is_futile: Bool = self.wish == WANTS_DIVERSION and restarts >= MOST_RESTARTS
        has_other_wish: Bool = self.roster.errands[slot].wants & ~QUEUED != WANTS_NOTHING
        # No other wish is served for one that waits for a path.
        is_outdone: Bool = has_other_wish and self.wish != WANTS_PATH
        if self._is_still_wanted() and not (is_futile or is_outdone):
            self.roster.want(slot, self.wish)
        self._end()
        if self.roster.errands[slot].wants & QUEUED:
            self.roster.queue.remove(slot)
            self.roster.queue.appendleft(slot)
            self.restarts = restarts
            self.round_left = min(self.round_left + 1, len(self.roster.queue))

    def close(self) -> None:
        if self.slot < 0:
            self._give_back()

    @kernel(gil=True)
    def _give_back(self) -> None:
        if self.search is not None:
            self.search.ground.give_back(self.search)
            self.search = cython.cast(PathSearch, None)

    @kernel(gil=True)
    def _begin_next(self) -> i64:
        """Returns the work that it took."""
        slot: i32 = self.roster.queue.popleft()
        self.round_left -= 1
        self.wish = self.roster.errands[slot].wants & ~QUEUED
        self.roster.want(slot, WANTS_NOTHING)
        self.roster.errands[slot].wants = WANTS_NOTHING
        if self.wish == WANTS_NOTHING:
            return 1
        if self.wish == WANTS_DIVERSION and not self._is_worth_asking(slot):
            return 1
        if self.wish == WANTS_PATH:
            form_company(self.roster, slot)
        self.slot, self.errand = slot, self.roster.errands[slot]
        self.spot, self.party = self.courses.follower.spot(slot), self.roster.parties[slot]
        self.tariff = self.roster.realms.tariff(self.roster.walkers[slot].realm)
        if self.party is not None and not self.party.serves(self.tariff):
            self.party = cython.cast(Party, None)
        if self.spot.cell == NOWHERE:
            self._give_up()
        elif self.wish == WANTS_DIVERSION:
            self.roster.errands[slot].calm_spells = CALM_SPELLS
            self.diversion, self.stage = Diversion(self.courses, slot), DIVERTING
            return WORK_PER_QUERY
        elif self.wish == WANTS_BYPASS:
            self.bypass = Bypass(self.roster) if self.bypass is None else self.bypass
            self.bypass.begin(slot, self.courses.follower.surveyor)
            self.stage = BYPASSING
            return 1 + self.roster.slot_count // SLOTS_PER_WORK
        elif self.wish == WANTS_DETOUR and self.roster.walkers[slot].course == BY_FIELD:
            self.field, self.stage = self.roster.fields[slot], SPREADING
        elif self.wish == WANTS_DETOUR or self.party is None:
            self._go_alone()
        elif self.party.route is None:
            self._search(self.party.origin(slot, self.spot), self.party.goal, self.party.radius)
            self.stage = SCOUTING
        else:
            self._join_party()
        return 1

    @kernel(gil=True)
    def _is_worth_asking(self, slot: i32) -> Bool:
        """Not if another has asked for it meanwhile."""
        progress = cython.address(self.roster.progress[slot])
        is_due: Bool = self.roster.errands[slot].calm_spells == 0
        return is_due and may_be_diverted(self.roster.walkers[slot].course, progress)

    @kernel(gil=True)
    def _search(self, start: Spot, end: Place, radius: f64) -> None:
        felt = self.roster.ground.felt_radius(radius)
        if self.search is None or self.search.ground is not self.tariff.ground:
            self._give_back()
            self.search = self.tariff.ground.borrow_search()
        self.search.charge(self.tariff)
        self.search.begin_from(
            start, end, walking_options(self.tariff, felt, self.wish == WANTS_PATH)
        )

    @kernel(gil=True)
    def _go_alone(self) -> None:
        end = Place(self.errand.goal, self.errand.goal_height)
        if self.wish == WANTS_DETOUR:
            end = cython.cast(Path, self.roster.paths[self.slot]).place(self.errand.waypoint)
        self._search(self.spot, end, self.roster.walkers[self.slot].radius)
        self.stage = PATHFINDING

    @kernel(gil=True)
    def _join_party(self) -> None:
        self.field = self.party.field
        if self.field is not None and not self._may_do_better():
            self.stage = SPREADING
        elif self.roster.errands[self.slot].number != self.errand.number or self.party.admit(
            self.slot
        ):
            self._end()
        else:
            self._go_alone()

    @kernel(gil=True)
    def _may_do_better(self) -> Bool:
        """Whether it might reach a goal that the party's larger scout could not."""
        if not misses_goal(self.party.route, self.errand.goal, self.party.radius):
            return False
        goal = self.courses.follower.surveyor.locate_at(
            Place(self.errand.goal, self.errand.goal_height), self.errand.goal
        )
        return goal.cell != NOWHERE and self.roster.walkers[self.slot].radius < self.party.radius

    @kernel(gil=True)
    def _is_still_wanted(self) -> Bool:
        """A path to a goal that has since moved is still delivered: it may move every frame."""
        errand = cython.address(self.roster.errands[self.slot])
        state = self.roster.walkers[self.slot].state
        if errand.rests != self.errand.rests:
            return False
        if self.wish == WANTS_DIVERSION:
            return True
        if self.wish == WANTS_PATH:
            return state == PLANNING
        return state in (MOVING, BLOCKED) and errand.waypoint == self.errand.waypoint

    @kernel(gil=True)
    def _advance(self, budget: Budget) -> None:
        if self.stage == SPREADING:
            self.spot = self.courses.follower.spot(self.slot)
            if self.field.spread_to(self.spot, self.courses.follower.surveyor, budget):
                self._deliver_field()
        elif self.stage == DIVERTING:
            if self.diversion.run(budget):
                self._end()
        elif self.stage == BYPASSING:
            if self.bypass.advance(budget):
                self._deliver_bypass()
        elif self.search.advance(budget):
            if self.stage == SCOUTING:
                self.spot = self.courses.follower.spot(self.slot)
                self.party.adopt(self.search.path())
                self._join_party()
            else:
                self._deliver_path(self.search.path())

    @kernel(gil=True)
    def _end(self) -> None:
        self.slot, self.restarts, self.diversion = -1, 0, cython.cast(Diversion, None)
        self.party, self.field = cython.cast(Party, None), cython.cast(Field, None)

    @kernel(gil=True)
    def _give_up(self) -> None:
        self.roster.forget_orders(self.slot)
        self.roster.rest(self.slot, NO_PATH)
        self._end()

    @kernel(gil=True)
    def _set_moving(self, falls_short: Bool) -> None:
        self.roster.errands[self.slot].falls_short = falls_short or self.errand.stopped_short != 0
        if self.roster.errands[self.slot].wants & ~QUEUED != WANTS_PATH:
            self.roster.walkers[self.slot].state = MOVING

    @kernel(gil=True)
    def _deliver_field(self) -> None:
        if not self.field.covers(self.spot, self.courses.follower.surveyor):
            self.roster.walkers[self.slot].state, self.wish = PLANNING, WANTS_PATH
            self._go_alone()
            return
        if self.wish == WANTS_PATH:
            self.courses.start_field(self.slot, self.field)
            self._set_moving(misses_goal(self.party.route, self.errand.goal, self.party.radius))
        else:
            self.courses.follower.consult_field(self.slot)
        self._end()

    @kernel(gil=True)
    def _deliver_path(self, path: Path) -> None:
        if path.point_count == 0:
            self._give_up()
        elif self.wish == WANTS_DETOUR:
            self.courses.start_detour(self.slot, path)
        else:
            self.courses.start_path(self.slot, path)
            self._set_moving(
                misses_goal(path, self.errand.goal, self.roster.walkers[self.slot].radius)
            )
        self._end()

    @kernel(gil=True)
    def _deliver_bypass(self) -> None:
        """Each try doubles the wait before the next, and only the first excuses its long walk."""
        errand = cython.address(self.roster.errands[self.slot])
        progress = cython.address(self.roster.progress[self.slot])
        is_first: Bool = errand.bypass_after == 0
        errand.bypass_after = 2 * max(progress.waited, 0.0) + TIME_TO_RETHINK
        if self.bypass.best < INFINITY:
            if is_first:
                progress.waited = -self.bypass.best / self.bypass.radius
            end = cython.cast(Path, self.roster.paths[self.slot]).place(self.bypass.waypoint)
            self.courses.skip_to(self.slot, self.bypass.waypoint)
            self.courses.start_detour(self.slot, self.bypass.detour_to(end))
        self._end()
