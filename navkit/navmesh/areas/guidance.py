"""Which guides a mesh keeps, which one a filter uses, and which is measured next.

A search that lacks a good guide wastes work, and that earns credit toward measuring one for its
costs. So a map measures only what it has use for, and never spends much more than it has wasted.
"""

import functools
import weakref
from collections.abc import Callable, Generator, Mapping
from typing import Any, NamedTuple, cast

from navkit.map.areas import Area
from navkit.map.backend import QueryFilter
from navkit.map.guides import Guides
from navkit.map.saving.archive import require, whole
from navkit.map.terrain import Costs, Terrain
from navkit.navmesh.areas.cost_landmarks import pay_for_step
from navkit.navmesh.areas.filtered_backend import wants_guide
from navkit.navmesh.areas.guides import Guide, PutArea, Terms, measuring, passable
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.areas.records import WORK_PER_GUIDE_STEP
from navkit.navmesh.backend import MeshBackend
from navkit.scheduler.budget import Budget

MAX_GUIDES = 8
MIN_GUIDE_SHARE = 0.8  # of the least rate. With less, the landmarks for length are the better guide
MIN_FACES_TO_GUIDE = 1000  # on a smaller map, searches do not find it worth paying for
CREDIT_PER_WASTED_NODE = 12
CREDIT_PER_FACE_TO_BEGIN = 16  # so that a few queries with passing costs start nothing
MAX_COUNT = 1 << 60


class Measurement:
    """A guide that is being measured. A rollback keeps its steps, which are only paid for again."""

    def __init__(self, count: int, terms: Terms, begin: Callable[[], Generator[None, None, Guide]]):
        self.count, self.terms, self._begin = count, terms, begin
        self._steps: Generator[None, None, Guide] | None = None
        self._taken = 0
        self._guide: Guide | None = None

    def after(self, steps: int) -> Guide | None:
        """The guide, if that many steps finish it."""
        while self._guide is None and self._taken < steps:
            # It is put back only if it is still whole, since memory may run out.
            taken, self._taken = self._taken, 0
            running, self._steps = self._steps or self._begin(), None
            try:
                next(running)
                self._steps, self._taken = running, taken + 1
            except StopIteration as end:
                self._guide, self._taken = end.value, taken + 1
        return self._guide if self._taken <= steps else None

    def finish(self) -> Guide:
        return cast(Guide, self.after(MAX_COUNT))


class Guidance(NamedTuple):
    guides: tuple[Guide, ...] = ()  # oldest first
    measurement: Measurement | None = None
    steps_paid: int = 0  # of that measurement
    credit: int = 0  # in units of work


class MeshGuides(Guides):
    state: Guidance

    def __init__(self, backend: MeshBackend, terrain: Terrain, put: PutArea) -> None:
        self._backend, self._put, self.state = backend, put, Guidance()
        self._terrain: Terrain = weakref.proxy(terrain)

    def assign(self, rates: Rates, overrides: Costs, greatest: float) -> None:
        """Give a filter's rates the guide whose costs are the most nearly in proportion to them."""
        areas, version = self._terrain.areas, self._terrain.area_version
        best = rates.least / greatest  # that of the landmarks for length
        for guide in sorted(self.state.guides, key=lambda guide: guide.areas.count):
            ratios = guide.ratios(overrides, areas, version)
            share, evenness = min(ratios), min(ratios) / max(ratios)
            if share > MIN_GUIDE_SHARE * rates.least and evenness >= best:
                rates.guide, rates.share, best = guide.costs, share, evenness
        rates.wants_guide = best < 1 and self._backend.base_face_count >= MIN_FACES_TO_GUIDE

    def follow(self, area: Area, place: int) -> None:
        guides, measurement = self.state[:2]
        kept = tuple(guide for guide in guides if guide.areas.count <= place)
        if len(kept) < len(guides):
            self.state = self.state._replace(guides=kept)
        if measurement is not None and place < measurement.count:
            # Where areas keep coming and going, only a guide for the older ones is ever finished.
            self._plan(place, measurement.terms)
        for guide in kept:
            guide.areas.follow(area, self._terrain.area_version)

    def meet_world(self) -> None:
        wanted = len(self._terrain.areas), ()
        own = tuple(one for one in self.state.guides if (one.areas.count, one.terms) == wanted)
        self.state, self.has_world = Guidance(own), True
        self._terrain.forget_filters()

    def measure_own(self) -> bool:
        areas = self._terrain.areas
        if self._has(len(areas), ()) or all(passable(area.cost) == 1 for area in areas):
            return False
        self._adopt(self._measurement(len(areas), ()).finish())
        return True

    def note_waste(self, query_filter: QueryFilter, waste: int) -> None:
        if not wants_guide(query_filter):
            return
        credit = self.state.credit + CREDIT_PER_WASTED_NODE * waste
        self.state = self.state._replace(credit=credit)
        is_due = credit >= CREDIT_PER_FACE_TO_BEGIN * self._backend.base_face_count
        if self.state.measurement is None and is_due:
            self.state = self.state._replace(credit=0)
            terms = tuple((name, passable(cost)) for name, cost in query_filter.terms)
            self._plan(len(self._terrain.areas), terms)

    @property
    def has_work(self) -> bool:
        return self.state.measurement is not None and self.state.credit >= WORK_PER_GUIDE_STEP

    def measure(self, budget: Budget) -> bool:
        while self.has_work and budget.remains():
            guides, measurement, paid, credit = self.state
            guide = cast(Measurement, measurement).after(paid + 1)
            pay_for_step(budget)
            if guide is not None:
                self._adopt(guide)
                return True
            self.state = Guidance(guides, measurement, paid + 1, credit - WORK_PER_GUIDE_STEP)
        return False

    def _has(self, count: int, terms: Terms) -> bool:
        return any((one.areas.count, one.terms) == (count, terms) for one in self.state.guides)

    def _plan(self, count: int, terms: Terms) -> None:
        is_needed = count > 0 and not self._has(count, terms)
        measurement = self._measurement(count, terms) if is_needed else None
        self.state = self.state._replace(measurement=measurement, steps_paid=0)

    def _measurement(self, count: int, terms: Terms) -> Measurement:
        shared = (guide.areas for guide in self.state.guides if guide.areas.count == count)
        areas = next(shared, None) or self._terrain.areas[:count]
        return Measurement(
            count, terms, functools.partial(measuring, self._backend, self._put, areas, terms)
        )

    def _adopt(self, guide: Guide) -> None:
        """Of others for the same costs, keep the one with the fewest areas: it lasts longest."""
        alike = [one for one in self.state.guides if one.terms == guide.terms]
        outdated = sorted(alike, key=lambda one: one.areas.count)[1:]
        guides = [one for one in self.state.guides if one not in outdated]
        if len(guides) == MAX_GUIDES:
            del guides[1]  # the first is the level's own, if it has one
        self.state = Guidance((*guides, guide))
        self._terrain.forget_filters()

    def describe(self) -> dict[str, Any]:
        guides, measurement, paid, credit = self.state
        return super().describe() | {
            "guides": [(guide.areas.count, guide.terms) for guide in guides],
            "next_guide": measurement and (measurement.count, measurement.terms, paid),
            "guide_credit": credit,
        }

    def read(self, tables: Mapping[str, Any]) -> None:
        super().read(tables)
        first = tables["guide"][0]
        named = tables.get("guides", [(first, ())] if first else [])
        require(len(named) <= MAX_GUIDES, "the number of guides")
        for count, terms in named:
            guide = self._measurement(*self._checked(count, terms)).finish()
            self.state = Guidance((*self.state.guides, guide))
        measurement, paid = None, 0
        if following := tables.get("next_guide"):
            measurement = self._measurement(*self._checked(*following[:2]))
            measurement.after(paid := whole(following[2], 0, MAX_COUNT, "a count"))
        credit = whole(tables.get("guide_credit", 0), 0, MAX_COUNT, "a count")
        self.state = Guidance(self.state.guides, measurement, paid, credit)
        self._terrain.forget_filters()

    def _checked(self, count: object, terms: Any) -> tuple[int, Terms]:
        costs = self._terrain.checked(dict(terms))
        return whole(count, 1, len(self._terrain.areas), "a count"), tuple(
            (name, passable(cost)) for name, cost in costs.items()
        )
