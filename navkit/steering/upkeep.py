"""Brings a world's agents up to date with the edits of its map, disturbing as few as it can."""

from typing import Any

import cython

from navkit.fields.field import Field
from navkit.fields.kinds import followed
from navkit.fields.records import NO_LINK
from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import (
    as_extent,
    extent_distance,
    extent_grown,
    extent_round,
    extent_with,
    extents_meet,
)
from navkit.geometry.places import point_of
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import distance, nearest_on_segment, same
from navkit.native import Bool, f64, i32, i64, kernel, reserve
from navkit.space.ground import Tariff
from navkit.space.path import Path
from navkit.space.path_search import PathSearch
from navkit.space.records import CLOSES, NOWHERE, OPENS, Change, ChangeArray, Spot
from navkit.space.surveyor import Surveyor
from navkit.space.validity import is_open_within
from navkit.steering.eviction import way_out
from navkit.steering.following import Follower
from navkit.steering.march import March
from navkit.steering.orders import Orders
from navkit.steering.party import Party, misses_goal
from navkit.steering.planning import Planner
from navkit.steering.records import (
    BLOCKED,
    BY_PATH,
    BY_SIGHT,
    CONTROLLED,
    DISPLACED,
    IDLE,
    MOVING,
    ON_LINK,
    QUEUED,
    REMOVED,
    WANTS_DETOUR,
    WANTS_NOTHING,
)
from navkit.steering.review import Reviewer, is_thwarted, may_reconsider
from navkit.steering.roster import Roster

# A body that an edit leaves this share of its radius is not worth moving.
ROOM_TO_STAY = 0.999
# Those whose field has been outrun by more edits than this in a row plan for themselves.
MOST_SETBACKS = 7


@kernel
class Upkeep:
    roster: Roster
    orders: Orders
    follower: Follower
    planner: Planner
    reviewer: Reviewer
    changes: ChangeArray
    change_count: i32
    effects: i64  # of all the changes together
    successors: dict[Any, Field]  # of the fields
    setbacks: dict[Any, int]  # by successor: what it will have if anybody is waiting for it

    def __init__(
        self, orders: Orders, planner: Planner, reviewer: Reviewer, changes: list[Any]
    ) -> None:
        self.roster, self.orders, self.follower = orders.roster, orders, orders.courses.follower
        self.planner, self.reviewer = planner, reviewer
        self.changes = zeroed("Change", 4)
        self.roster.changes, self.roster.catch_up = changes, self.catch_up

    def catch_up(self) -> None:
        roster = self.roster
        self._read_changes()
        before = dict(roster.realms.tariffs)
        renewed = roster.realms.renew()
        self.planner.interrupt()
        self.reviewer.interrupt()
        realm: i32 = -1
        new_realm: i32 = -1
        is_new_ground: Bool = False
        for slot in range(roster.slot_count):
            walker = cython.address(roster.walkers[slot])
            if walker.state == REMOVED:
                continue
            if walker.realm != realm:
                realm, new_realm = walker.realm, renewed[walker.realm]
                # Whether one without forbidden areas was made anew must make no difference.
                is_new_ground = not (
                    before[realm].ground is roster.realms.tariff(new_realm).ground is roster.ground
                )
            walker.realm = new_realm
            self._follow(slot, is_new_ground)
        self._renew_fields()
        self._renew_parties()

    @kernel(gil=True)
    def _read_changes(self) -> None:
        self.change_count, self.effects = len(self.roster.changes), 0
        reserve(self.changes, self.change_count)
        for index in range(self.change_count):
            bounds, effects = self.roster.changes[index]
            self.changes[index] = Change(as_extent(bounds), effects)
            self.effects |= self.changes[index].effects
        self.roster.changes.clear()

    @kernel(gil=True)
    def _follow(self, slot: i32, is_new_ground: Bool) -> None:
        walker = cython.address(self.roster.walkers[slot])
        if walker.quirks & CONTROLLED:
            return
        self.follower.attend(slot)
        if walker.state != ON_LINK:
            self._keep_footing(slot, is_new_ground)
        self.roster.progress[slot].weighs_costs = self.follower.router is not None
        if self.effects & CLOSES and walker.state in (MOVING, BLOCKED, ON_LINK):
            self._check_course(slot)
        if self.effects & OPENS and may_reconsider(self.roster, slot) and self._may_gain(slot):
            self.reviewer.add(slot)

    @kernel(gil=True)
    def _keep_footing(self, slot: i32, is_new_ground: Bool) -> None:
        walker = cython.address(self.roster.walkers[slot])
        reach = max(walker.room, walker.radius) + self.roster.ground.tolerance
        surroundings = extent_grown(extent_round(walker.located, walker.position), reach)
        is_near: Bool = self._is_closed_in(surroundings)
        if not (is_near or is_new_ground) and self.follower.surveyor.still_holds(
            Spot(walker.located, walker.cell)
        ):
            return
        spot = self.follower.surveyor.locate_at(self.roster.whereabouts(slot), walker.located)
        radius = self.roster.ground.felt_radius(ROOM_TO_STAY * walker.radius) if is_near else 0.0
        if walker.cell != NOWHERE and self.follower.surveyor.fits(spot, radius):
            walker.located, walker.cell = spot.point, spot.cell
            walker.room = 0.0 if is_near else walker.room
        else:
            self._move_clear(slot)

    @kernel
    def _is_closed_in(self, extent: Extent) -> Bool:
        for index in range(self.change_count):
            if self.changes[index].effects & CLOSES and extents_meet(
                self.changes[index].extent, extent
            ):
                return True
        return False

    @kernel
    def _built_round(self, point: Vec, radius: f64) -> Extent:
        built = Extent(point, point)
        for index in range(self.change_count):
            extent = self.changes[index].extent
            if self.changes[index].effects & CLOSES and extent_distance(extent, point) <= radius:
                built = extent_with(extent_with(built, extent.low), extent.high)
        return built

    @kernel(gil=True)
    def _move_clear(self, slot: i32) -> None:
        walker = cython.address(self.roster.walkers[slot])
        origin = walker.position
        ground = self.roster.realms.tariff(walker.realm).ground
        search: PathSearch = ground.borrow_search()
        spot = way_out(
            search,
            self.roster.whereabouts(slot),
            ground.felt_radius(walker.radius),
            self._built_round(origin, walker.radius),
        )
        ground.give_back(search)
        self.roster.put(slot, Spot(origin if spot.cell == NOWHERE else spot.point, spot.cell))
        if not same(origin, walker.position):
            self.roster.events.append((slot, walker.serial, DISPLACED))
        if self.roster.is_under_way(slot):
            self.roster.rest(slot, IDLE)
            self.roster.replan(slot)

    @kernel(gil=True)
    def _check_course(self, slot: i32) -> None:
        walker = cython.address(self.roster.walkers[slot])
        target = self.roster.progress[slot].target
        if self.roster.paths[slot] is not None and self._is_path_cut(slot):
            self.roster.replan(slot)
        elif walker.course in (BY_PATH, BY_SIGHT) and not self._is_line_open(slot, target):
            self.orders.courses.seek(slot, WANTS_DETOUR)

    @kernel(gil=True)
    def _is_line_open(self, slot: i32, target: Vec) -> Bool:
        walker = cython.address(self.roster.walkers[slot])
        line = extent_grown(extent_round(walker.position, target), walker.radius)
        return not self._is_closed_in(line) or self.follower.sees_target(slot)

    @kernel(gil=True)
    def _is_path_cut(self, slot: i32) -> Bool:
        walker = cython.address(self.roster.walkers[slot])
        path: Path = self.roster.paths[slot]
        detour: Path = self.roster.detours[slot]
        errand, surveyor = cython.address(self.roster.errands[slot]), self.follower.surveyor
        if walker.state == ON_LINK:
            return errand.after_link == MOVING and self._is_cut(
                path, surveyor, errand.waypoint + 1, path.point(errand.waypoint + 1)
            )
        if detour is not None and self._is_cut(detour, surveyor, 0, detour.point(0)):
            return True
        behind = max(errand.waypoint - 1, 0)
        if errand.links_crossed > 0 and path.link_point(errand.links_crossed - 1) == behind:
            behind = errand.waypoint  # that leg was a link
        start = nearest_on_segment(path.point(behind), path.point(errand.waypoint), walker.position)
        return self._is_cut(path, surveyor, behind, start)

    @kernel(gil=True)
    def _is_cut(self, path: Path, surveyor: Surveyor, first: i32, start: Vec) -> Bool:
        for index in range(self.change_count):
            change = self.changes[index]
            if change.effects & CLOSES and not is_open_within(
                path, surveyor, change.extent, first, start
            ):
                return True
        return False

    @kernel(gil=True)
    def _may_gain(self, slot: i32) -> Bool:
        """Unless straight lines by way of every opening are too long already."""
        walker, progress = (
            cython.address(self.roster.walkers[slot]),
            cython.address(self.roster.progress[slot]),
        )
        if is_thwarted(self.roster, slot) or progress.weighs_costs or self.roster.ground.links:
            return True
        left = distance(walker.position, progress.target) + progress.beyond
        for index in range(self.change_count):
            opening = extent_grown(self.changes[index].extent, walker.radius)
            by_way = extent_distance(opening, walker.position) + extent_distance(
                opening, self.roster.errands[slot].goal
            )
            least = max(by_way, distance(walker.position, self.roster.errands[slot].goal))
            if self.changes[index].effects & OPENS and least + walker.radius / 2 < left:
                return True
        return False

    @kernel(gil=True)
    def _renew_fields(self) -> None:
        """Each is repaired once an agent asks for it. They keep their heading meanwhile."""
        roster = self.roster
        self.successors, self.setbacks = {}, {}
        for slot in range(roster.slot_count):
            if roster.fields[slot] is None:
                continue
            field = self._successor(roster.fields[slot], slot)
            roster.fields[slot], roster.walkers[slot].field_number = field, field.number
            roster.progress[slot].leash, roster.progress[slot].link = 0, NO_LINK

    @kernel(gil=True)
    def _successor(self, old: Field, slot: i32) -> Field:
        """It counts a setback if this agent was waiting, and the field has got no further."""
        field: Field
        if old not in self.successors:
            tariff = self.roster.realms.tariff(self.roster.walkers[slot].realm)
            stalls, setbacks = old.stalls, old.setbacks
            field = self.successors[old] = followed(old, tariff)
            self.setbacks[field], field.setbacks = (setbacks + 1) * (field.stalls > stalls), 0
        field = self.successors[old]
        if (
            self.roster.errands[slot].wants & ~QUEUED != WANTS_NOTHING
            and self.roster.parties[slot] is not None
        ):
            field.setbacks = self.setbacks[field]
            if field.setbacks > MOST_SETBACKS:
                self.roster.parties[slot] = None
                self.roster.replan(slot)
        return field

    @kernel(gil=True)
    def _renew_parties(self) -> None:
        party: Party
        for slot in range(self.roster.slot_count):
            if self.roster.parties[slot] is None:
                continue
            party = self.roster.parties[slot]
            if (
                party.field is not None
                and party.tariff.terms
                == self.roster.realms.tariff(self.roster.walkers[slot].realm).terms
            ):
                self._successor(party.field, slot)
        for party in parties_of(self.orders):
            self._renew_party(party)
        self.successors, self.setbacks = {}, {}

    @kernel(gil=True)
    def _renew_party(self, party: Party) -> None:
        if party.tariff is None:
            return
        tariff = self.roster.realms.tariff_like(party.tariff)
        is_outdated: Bool = party.route is not None and (
            party.route.point_count == 0
            or (
                self.effects & OPENS != 0
                and misses_goal(party.route, party.goal.point, party.radius)
            )
        )
        if isinstance(party, March):
            self._renew_march(party, tariff, is_outdated)
        elif is_outdated:
            party.route, party.field = cython.cast(Path, None), cython.cast(Field, None)
        elif party.field is not None:
            party.field = cython.cast(Field, self.successors.get(party.field))
        party.tariff = tariff

    @kernel(gil=True)
    def _renew_march(self, march: March, tariff: Tariff, is_outdated: Bool) -> None:
        """One whose route is cut forms up again."""
        if march.route is None or march.route.point_count == 0:
            return
        search: PathSearch = tariff.ground.borrow_search()
        is_cut: Bool = self._is_cut(march.route, search.surveyor, 0, march.route.point(0))
        tariff.ground.give_back(search)
        if tariff.ground is not march.tariff.ground:
            march.surveyor = tariff.ground.new_surveyor()
        if not (is_cut or is_outdated):
            return
        if march in self.orders.marches:
            self.orders.marches.remove(march)
        goal = point_of(march.goal, march.up)
        fresh = self.orders.new_march(goal, march.radius, march.slots, march.lay_out)
        march.route = cython.cast(Path, None)  # for those who have it among their later orders
        for member in range(march.size):
            slot = march.slots[member]
            if march._is_present(member) or self.roster.parties[slot] is march:
                self.roster.take_up(slot, march.goal, (fresh, 0.0, 0.0))


@kernel(gil=True)
def parties_of(orders: Orders) -> list[Any]:
    """All that anybody belongs to or will, each once and in a repeatable order."""
    parties = dict.fromkeys(orders.roster.parties)
    for queue in orders.roster.later_orders.values():
        for order in queue:
            parties[order[1][0]] = None
    parties.update(dict.fromkeys(orders.marches))
    parties.pop(None, None)
    return list(parties)
