"""What it costs to enter each cell of a grid, under one query filter."""

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.grid.cells import CellTable
from navkit.grid.search.clusters import Clusters
from navkit.native import Bool, Floats, Ints, f64, i32, i64, kernel
from navkit.search.landmarks import Landmarks


@kernel
class CellCosts:
    """What it costs to enter each cell: its own cost, times that of the area it is in."""

    own: Floats
    cell_areas: Ints  # each cell's area, counted from 1
    rates: Floats  # by area
    has_own_costs: Bool
    has_areas: Bool
    min_cost: f64
    is_uniform: Bool  # every cell costs `min_cost`
    clusters: Clusters  # None until a query asks for them, as are the landmarks
    landmarks: Landmarks
    landmarks_edit_count: i64  # the table's `edit_count` when they were measured
    default_landmark_count: i32  # how many there are, if searches are to use them unasked

    def __init__(
        self,
        min_cost: f64 = 1,
        own: FloatArray | None = None,
        cell_areas: IntArray | None = None,
        rates: FloatArray | None = None,
    ) -> None:
        self.min_cost, self.has_own_costs, self.has_areas = (
            min_cost,
            own is not None,
            cell_areas is not None,
        )
        self.is_uniform = not (self.has_own_costs or self.has_areas)
        if own is not None:
            self.own = own.reshape(-1)
        if cell_areas is not None and rates is not None:
            self.cell_areas, self.rates = cell_areas.reshape(-1), rates

    @kernel(inline=True)
    def of(self, cell: i64) -> f64:
        if not self.has_areas:
            return self.own[cell] if self.has_own_costs else self.min_cost
        rate = self.rates[self.cell_areas[cell]]
        return rate * self.own[cell] if self.has_own_costs else rate

    @kernel(inline=True)
    def has_landmarks(self, table: CellTable) -> Bool:
        return self.landmarks is not None and self.landmarks_edit_count == table.edit_count

    @kernel(inline=True)
    def prefers_landmarks(self, table: CellTable) -> Bool:
        """Those that one query asked for must not change the work of another."""
        return self.default_landmark_count > 0 and self.has_landmarks(table)
