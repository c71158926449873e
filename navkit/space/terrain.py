"""A map's areas, and the ground and rates that each table of costs leaves."""

import bisect
import math
import reprlib
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.space.annexes import Annex, Annexes, Costs, Fence, Kept
from navkit.space.areas import Area, as_cost, key_of
from navkit.space.footprints import Bounds
from navkit.space.ground import Ground, Tariff

MOST_TARIFFS = 256
# A map without a world counts as in play once changes of its areas have wasted this many surveys.
MOST_WASTED_SURVEYS = 3
FACES_PER_PART = 48  # of a large area, if they were spread evenly


class TerrainState(NamedTuple):
    areas: tuple[Area, ...]
    names: frozenset[str]
    surveyed: int
    tariffs: dict[object, Tariff]
    kept: dict[Fence, Kept]
    casual: dict[Fence, Annex]
    charts: dict[Ground, Any]
    own: Any = None  # whatever a subclass adds


class Terrain:
    """A mark shares its dictionaries, so an edit replaces those whose entries it outdates."""

    def __init__(self, ground: Ground) -> None:
        self.areas: list[Area] = []  # in order of key; a large one may be laid in parts
        self.names: set[str] = set()  # of the areas that it has ever had
        self.surveyed = 0  # this many of the first areas guide searches by their costs
        self.shapes: Any = None  # the imprints and the placements that are laid on the ground
        self.annexes = Annexes()
        self._ground = ground
        self._undone_names: set[str] = set()  # paths and other worlds may still have these
        self._charts: dict[Ground, Any] = {}
        self._wasted_surveys = 0
        self._forget_areas()
        ground.terrain = weakref.ref(self)

    def _forget_areas(self) -> None:
        self._tariffs: dict[object, Tariff] = {}
        self._fences: dict[bytes, Fence] = {}
        self._frozen: tuple[tuple[Area, ...], frozenset[str]] | None = None

    def last_part(self, id: int) -> Area | None:
        """Of those that are laid of the area with that id, which may be all of it."""
        place = bisect.bisect_right(self.areas, id, key=lambda area: area.id)
        return self.areas[place - 1] if place and self.areas[place - 1].id == id else None

    def part_side(self, frame: Bounds) -> float:
        """About how wide the parts of a large area should be."""
        mesh: Any = self._ground
        left, top, right, bottom = frame
        share = FACES_PER_PART / max(mesh.floor_face_count, 1)
        return math.sqrt((right - left) * (bottom - top) * share) if share < 1 / 4 else math.inf

    def add_names(self, *names: str) -> None:
        if not self.names.issuperset(names):
            self.names.update(names)
            self._frozen = None

    def set_areas(self, areas: list[Area]) -> None:
        """Of a map that is being loaded."""
        if areas != self.areas:
            self.areas, self.surveyed = areas, len(areas)
            self.add_names(*(area.name for area in areas))
            self._forget_areas()

    def toggle(self, area: Area, patches: list[Any]) -> None:
        """Add it, or take it away if it is there. The annexes add their patches to the list."""
        place = bisect.bisect_left(self.areas, key_of(area), key=key_of)
        if place < self.surveyed:
            self.surveyed = 0  # the charts notice that by themselves
        if self.areas[place : place + 1] == [area]:
            del self.areas[place]
        else:
            self.areas.insert(place, area)
            self.add_names(area.name)
        self._forget_areas()
        self.annexes.follow_area(area, self.fence_of, patches)

    def survey(self, count: int) -> bool:
        """Returns whether that is a change."""
        if count == self.surveyed:
            return False
        self.surveyed = count
        self._forget_guidance()
        return True

    @property
    def is_restless(self) -> bool:
        """Whether its areas keep changing between queries. Those must not sway a world."""
        return self._wasted_surveys >= MOST_WASTED_SURVEYS and not self.annexes.is_watched

    def _forget_guidance(self) -> None:
        self._wasted_surveys += bool(self._charts)
        self._charts = {}
        self._forget_areas()
        self.annexes.drop(lambda annex: annex.fence != annex.first_fence)

    def keep_only_for_worlds(self) -> None:
        self.annexes.is_watched = True
        if self.annexes.casual:
            self.annexes.casual = {}
            self._forget_areas()

    def follow_ground(self) -> None:
        """After any change, and after the annexes have followed it."""
        if self.areas or self._charts:
            left = {self._ground, *self.annexes.grounds()}
            self._charts = {key: chart for key, chart in self._charts.items() if key in left}
            self._tariffs = {}

    @property
    def frozen_areas(self) -> tuple[Area, ...]:
        return self._frozen_parts()[0]

    def _frozen_parts(self) -> tuple[tuple[Area, ...], frozenset[str]]:
        if self._frozen is None:
            self._frozen = tuple(self.areas), frozenset(self.names)
        return self._frozen

    def state(self) -> TerrainState:
        kept, casual = self.annexes.kept, self.annexes.casual
        return TerrainState(
            *self._frozen_parts(), self.surveyed, self._tariffs, kept, casual, self._charts
        )

    def return_to(self, state: TerrainState) -> None:
        """The ground and the annexes have been put back already."""
        if self._frozen == (state.areas, state.names) and self.surveyed == state.surveyed:
            # A chart is dear, and fits itself to any state of its ground.
            self._charts = self._charts | state.charts
        else:
            self._undone_names |= self.names - state.names
            self.areas, self.names = list(state.areas), set(state.names)
            self._fences, self._charts, self.surveyed = {}, state.charts, state.surveyed
        self._frozen = state.areas, state.names
        self._tariffs = state.tariffs
        self.annexes.kept, self.annexes.casual = state.kept, state.casual
        for chart in state.charts.values():
            if chart is not None:
                chart.follow(state.areas)

    def renewed(self, tariff: Tariff) -> Tariff:
        """The same for the map as it is now."""
        return self.tariff(tariff.costs)

    def tariff(self, costs: Mapping[str, float] | None) -> Tariff:
        try:
            return self._tariffs[None if costs is None else tuple(costs.items())]
        except (KeyError, TypeError, AttributeError):
            overrides = self.checked(costs)
        tariff = self._new_tariff(overrides)
        tariff.costs = overrides or None
        if len(self._tariffs) >= MOST_TARIFFS:
            self._tariffs = {}
        self._tariffs[None if costs is None else tuple(overrides.items())] = tariff
        return tariff

    def ground_for(self, costs: Mapping[str, float] | None, is_wide: bool) -> Ground:
        """That of the tariff. Only a grid has another for wide bodies."""
        return self._ground_left_by(self._rates(self.checked(costs)))

    def checked(self, costs: Mapping[str, float] | None) -> Costs:
        if costs is None:
            return {}
        if not isinstance(costs, Mapping):
            raise InputError(f"costs must map names of areas to numbers, not {reprlib.repr(costs)}")
        for name in costs:
            if name not in self.names and name not in self._undone_names:
                known = reprlib.repr(sorted(self.names)) if self.names else "none"
                raise InputError(f"costs names the area {name!r}, but this map's areas are {known}")
        return {name: as_cost(cost, f"costs[{name!r}]") for name, cost in costs.items()}

    def _rates(self, overrides: Costs) -> list[float]:
        """That of open ground, and then of each area."""
        return [1.0, *(overrides.get(area.name, area.cost) for area in self.areas)]

    def _new_tariff(self, overrides: Costs) -> Tariff:
        rates = self._rates(overrides)
        ground = self._ground_left_by(rates)
        rates = [1.0 if rate == math.inf else rate for rate in rates]
        if set(rates) == {1}:
            return Tariff(ground, None, rates)
        if ground not in self._charts:
            self._charts[ground] = ground.chart(self.areas[: self.surveyed])
        chart = self._charts[ground]
        return Tariff(ground, chart and chart.follow(self.frozen_areas), rates)

    def _ground_left_by(self, rates: list[float]) -> Ground:
        fence = self._fence(rates)
        return self._annex(fence).ground if fence else self._ground

    def fence_of(self, overrides: Costs) -> Fence:
        return self._fence(self._rates(overrides))

    def _fence(self, rates: list[float]) -> Fence:
        if math.inf not in rates:
            return ()
        is_forbidden = np.isinf(rates[1:])
        key = is_forbidden.tobytes()
        if key not in self._fences:
            shapes = np.array([area.shape for area in self.areas], dtype=object)
            forbidden = np.flatnonzero(is_forbidden & ~shapely.is_empty(shapes))
            under, over = shapely.STRtree(shapes).query(shapes[forbidden])
            numbers = np.union1d(forbidden, over[over > forbidden[under]]).tolist()
            if len(self._fences) >= MOST_TARIFFS:
                self._fences = {}
            self._fences[key] = tuple((self.areas[n], bool(is_forbidden[n])) for n in numbers)
        return self._fences[key]

    def _annex(self, fence: Fence) -> Annex:
        return self.annexes.get(fence, self.new_annex)

    def new_annex(self, fence: Fence, saved: Any) -> Annex:
        """`saved` is None, or what such an annex has described."""
        last_surveyed = self.areas[self.surveyed - 1].id if self.surveyed else 0
        annex: Annex = self._ground.without(fence, (*self.shapes, last_surveyed), saved)
        return annex
