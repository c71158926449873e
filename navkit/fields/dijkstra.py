"""A field of the grid's own moves, from centre to centre: what `find_path` would cost."""

from navkit.fields.field import no_guide
from navkit.fields.records import NO_LINK, Guide, Lead
from navkit.fields.repair import MendableCells
from navkit.geometry.arrays import IntList
from navkit.grid.records import FIRST_DIAGONAL
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.space.records import Spot
from navkit.space.surveyor import Surveyor


@kernel
class StepField(MendableCells):
    @kernel
    def plant(self, origin: i32) -> None:
        source = self.sources[origin]
        self.planted = max(self.planted, source.cost)
        self.reach(source.cell, source.cost, origin)

    @kernel(inline=True)
    def _can_step(self, cell: i32, direction: i32) -> Bool:
        """Every move can be made both ways. A body with a radius cuts no corner."""
        if not (self.table.moves(cell) & self.table.allowed_moves) >> direction & 1:
            return False
        if direction < FIRST_DIAGONAL or self.radius == 0:
            return True
        around: i32 = self.table.around[cell]
        return (around >> (direction & 3)) & (around >> ((direction + 1) & 3)) & 1 != 0

    @kernel(inline=True)
    def _cost_by(self, cell: i32, direction: i32) -> f64:
        """Of the way that enters this cell along that line."""
        length = 1.0 if direction < FIRST_DIAGONAL else self.table.diagonal_cost
        return self.cost_of(cell) + length * self.table.size * self.rate_of(cell)

    @kernel
    def expand(self, cell: i64) -> None:
        for direction in range(8):
            if self._can_step(cell, direction):
                other = cell + self.table.offsets[direction]
                self.reach(other, self._cost_by(cell, direction), self.origin_of(cell))

    @kernel
    def best_way(self, cell: i32) -> Lead:
        lead = Lead(INFINITY, 0)
        for direction in range(8):
            if self._can_step(cell, direction):
                other = cell + self.table.offsets[direction]
                lead = self.better_of(lead, self._cost_by(other, direction), other)
        return lead

    @kernel
    def guide(self, spot: Spot, surveyor: Surveyor, scratch: IntList) -> Guide:
        guide, cost = no_guide(spot.point), self.cost_of(spot.cell)
        source = self.sources[self.origin_of(spot.cell)]
        if source.cell == spot.cell:
            end = spot.point if source.link == NO_LINK else source.point
            return Guide(end, end, cost, source.link, True)
        for direction in range(8):
            other = spot.cell + self.table.offsets[direction]
            if (
                self._can_step(spot.cell, direction)
                and self._cost_by(other, direction) < guide.cost
            ):
                center = self.table.center(self.table.tile(other))
                guide = Guide(center, center, self._cost_by(other, direction), NO_LINK, False)
        guide.cost = cost
        return guide
