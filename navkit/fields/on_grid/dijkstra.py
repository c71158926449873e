"""Dijkstra's algorithm over a grid's own moves, for `flow_field(algorithm="dijkstra")`."""

from navkit.fields.flood import no_sample
from navkit.fields.on_grid.solver import CellLabel, CellSolver
from navkit.fields.records import NO_LINK, FlowSample
from navkit.grid.records import FIRST_DIAGONAL
from navkit.map.records import Location
from navkit.native import f64, i32, i64, kernel


@kernel
class DijkstraSolver(CellSolver):
    """Ways run from centre to centre, and cost what `find_path` would."""

    @kernel(inline=True)
    def _cost_by(self, cell: i32, direction: i32) -> f64:
        """The cost of a way that steps into this cell along that direction, and goes on from it."""
        length = 1.0 if direction < FIRST_DIAGONAL else self.table.diagonal_cost
        return self.cost_of(cell) + length * self.table.size * self.rate_of(cell)

    @kernel
    def expand_batch(self) -> i32:
        settled: i32 = 0
        for index in range(self.batch_count):
            if self.settles(self.batch[index]):
                self._expand(self.batch[index])
                settled += 1
        return settled

    @kernel(inline=True)
    def _expand(self, cell: i64) -> None:
        moves = self.table.body_moves(cell, self.radius)
        for direction in range(8):
            if moves >> direction & 1:
                other = cell + self.table.offsets[direction]
                self.relax(other, self._cost_by(cell, direction), self.source_of(cell))

    @kernel
    def best_offer(self, cell: i32, reached: f64) -> CellLabel:
        label = self.start_offer(cell)
        moves = self.table.body_moves(cell, self.radius)
        for direction in range(8):
            if moves >> direction & 1:
                other = cell + self.table.offsets[direction]
                label = self.better_label(label, self._cost_by(other, direction), other, reached)
        return label

    @kernel
    def sample(self, location: Location, known: f64) -> FlowSample:
        sample, cost = no_sample(location.point), self.cost_of(location.cell)
        source = self.source_at(location.cell)
        if source.cell == location.cell:
            end = location.point if source.link == NO_LINK else source.point
            return FlowSample(end, end, cost, source.link, True)
        moves = self.table.body_moves(location.cell, self.radius)
        for direction in range(8):
            other = location.cell + self.table.offsets[direction]
            if moves >> direction & 1 and self._cost_by(other, direction) < sample.cost:
                center = self.table.center(self.table.coords(other))
                sample = FlowSample(center, center, self._cost_by(other, direction), NO_LINK, False)
        sample.cost = cost
        return sample
