"""Keeps agents out of the shapes that are still waiting to be laid."""

import cython

from navkit.geometry.extents import extent_grown, extent_round
from navkit.geometry.records import Place, Vec
from navkit.geometry.vectors import (
    same,
    segment_distance_squared,
    segments_gap_squared,
)
from navkit.native import Bool, f64, kernel
from navkit.space.imprints import Imprints
from navkit.steering.records import ON_LINK, TraitsArray, WalkerArray
from navkit.steering.roster import Roster


@kernel
class Cordon:
    """Make it before a step, and call `enforce` after."""

    roster: Roster
    awaited: Imprints
    walkers: WalkerArray  # this and the next are as they were
    traits: TraitsArray

    def __init__(self, roster: Roster, awaited: Imprints) -> None:
        self.roster, self.awaited = roster, awaited
        self.walkers, self.traits = roster.table.copy(), roster.traits_table.copy()

    def enforce(self) -> None:
        for slot in range(self.walkers.shape[0]):
            before, walker = self.walkers[slot], cython.address(self.roster.walkers[slot])
            is_on_foot: Bool = ON_LINK not in (before.state, walker.state)
            start = Place(before.position, self.traits[slot].footing.height)
            if is_on_foot and self._runs_in(start, walker.position, walker.radius):
                walker.position, walker.velocity = before.position, Vec(0, 0)
                walker.located, walker.cell, walker.room = before.located, before.cell, before.room
                self.roster.traits[slot].footing = self.traits[slot].footing
                self.roster.wake(slot)

    @kernel(gil=True)
    def _runs_in(self, place: Place, end: Vec, radius: f64) -> Bool:
        start = place.point
        if same(start, end):
            return False
        self.awaited.gather(extent_grown(extent_round(start, end), radius))
        if self.roster.ground.is_stacked:
            self.awaited.keep_between(place.height, place.height)
        for index in range(self.awaited.near_count):
            for first in range(self.awaited.near[index].first, self.awaited.near[index].stop, 2):
                a, b = self.awaited.points.items[first], self.awaited.points.items[first + 1]
                gap = min(segment_distance_squared(a, b, start), radius * radius)
                if segments_gap_squared(a, b, start, end) < gap:
                    return True
        return False
