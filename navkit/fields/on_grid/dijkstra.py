"""A field of the grid's own moves, from centre to centre: what `find_path` would cost."""

from navkit.fields.field import no_sample
from navkit.fields.on_grid.repair import RepairableCellFlood
from navkit.fields.records import NO_LINK, CellLabel, FlowSample
from navkit.geometry.arrays import IntList
from navkit.grid.records import FIRST_DIAGONAL
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel


@kernel
class DijkstraFlood(RepairableCellFlood):
    @kernel
    def start_source(self, origin: i32) -> None:
        source = self.sources[origin]
        self.max_start_cost = max(self.max_start_cost, source.cost)
        self.reach(source.cell, source.cost, origin)

    @kernel(inline=True)
    def _can_step(self, cell: i32, direction: i32) -> Bool:
        """Every move can be made both ways. A body with a radius cuts no corner."""
        if not (self.table.moves(cell) & self.table.allowed_moves) >> direction & 1:
            return False
        if direction < FIRST_DIAGONAL or self.radius == 0:
            return True
        open_neighbors: i32 = self.table.open_neighbors[cell]
        return (open_neighbors >> (direction & 3)) & (
            open_neighbors >> ((direction + 1) & 3)
        ) & 1 != 0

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
                self.reach(other, self._cost_by(cell, direction), self.source_of(cell))

    @kernel
    def best_offer(self, cell: i32) -> CellLabel:
        lead = CellLabel(INFINITY, 0)
        for direction in range(8):
            if self._can_step(cell, direction):
                other = cell + self.table.offsets[direction]
                lead = self.better_label(lead, self._cost_by(other, direction), other)
        return lead

    @kernel
    def sample(self, location: Location, wall_query: WallQuery, scratch: IntList) -> FlowSample:
        sample, cost = no_sample(location.point), self.cost_of(location.cell)
        source = self.sources[self.source_of(location.cell)]
        if source.cell == location.cell:
            end = location.point if source.link == NO_LINK else source.point
            return FlowSample(end, end, cost, source.link, True)
        for direction in range(8):
            other = location.cell + self.table.offsets[direction]
            if (
                self._can_step(location.cell, direction)
                and self._cost_by(other, direction) < sample.cost
            ):
                center = self.table.center(self.table.coords(other))
                sample = FlowSample(center, center, self._cost_by(other, direction), NO_LINK, False)
        sample.cost = cost
        return sample
