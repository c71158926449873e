"""Dijkstra's algorithm over a grid's own moves, for `flow_field(algorithm="dijkstra")`."""

from navkit.fields.flood import no_sample
from navkit.fields.on_grid.solver import CellLabel, CellSolver
from navkit.fields.records import NO_LINK, FlowSample
from navkit.grid.records import FIRST_DIAGONAL
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel


@kernel
class DijkstraSolver(CellSolver):
    """Ways run from centre to centre, and cost what `find_path` would."""

    @kernel
    def start_source(self, source_index: i32, source_total: i64) -> None:
        source = self.sources[source_index]
        self.max_start_cost = max(self.max_start_cost, source.cost)
        self.relax(source.cell, source.cost, source_index)

    @kernel(inline=True)
    def _can_step(self, cell: i32, direction: i32) -> Bool:
        """Whether a move is legal, either way. A body with a radius cuts no corner."""
        if not (self.table.moves(cell) & self.table.allowed_moves) >> direction & 1:
            return False
        if direction < FIRST_DIAGONAL or self.radius == 0:
            return True
        mask: i32 = self.table.open_neighbors[cell]
        return (mask >> (direction & 3)) & (mask >> ((direction + 1) & 3)) & 1 != 0

    @kernel(inline=True)
    def _cost_by(self, cell: i32, direction: i32) -> f64:
        """The cost of a way that steps into this cell along that direction, and goes on from it."""
        length = 1.0 if direction < FIRST_DIAGONAL else self.table.diagonal_cost
        return self.cost_of(cell) + length * self.table.size * self.rate_of(cell)

    @kernel
    def expand(self, cell: i64) -> None:
        for direction in range(8):
            if self._can_step(cell, direction):
                other = cell + self.table.offsets[direction]
                self.relax(other, self._cost_by(cell, direction), self.source_of(cell))

    @kernel
    def best_offer(self, cell: i32, reached: f64) -> CellLabel:
        label = CellLabel(INFINITY, 0)
        for direction in range(8):
            if self._can_step(cell, direction):
                other = cell + self.table.offsets[direction]
                label = self.better_label(label, self._cost_by(other, direction), other, reached)
        return label

    @kernel
    def sample(self, location: Location, known: f64) -> FlowSample:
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
