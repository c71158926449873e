"""What it costs to enter each cell of a grid, under one query filter."""

from navkit.geometry.arguments import FloatArray
from navkit.grid.cells import CellTable
from navkit.native import Bool, Floats, Ints, f64, i32, i64, kernel
from navkit.search.landmarks import Landmarks


@kernel
class CellCosts:
    """The cost of each cell for a unit of length: its own cost, times that of the area it is in.

    The landmarks and the clusters' tables are kept here too, because they depend on these costs.
    """

    own: Floats  # by cell; only if `has_own_costs`
    area_kinds: Ints  # the table's; only if `has_areas`
    rates: Floats  # by kind of area, with the last for all later kinds; only if `has_areas`
    has_own_costs: Bool
    has_areas: Bool
    min_cost: f64  # no open cell costs less, so heuristics are scaled by this
    is_uniform: Bool  # every cell costs `min_cost`
    clusters: object  # its `Clusters`, or None until a hierarchical query needs them
    landmarks: Landmarks  # None until they are measured
    landmarks_edit_count: i64  # the log's `count` when they were measured
    default_landmark_count: i32  # how many there are, or 0 if only queries that ask may use them

    def __init__(
        self,
        min_cost: f64 = 1,
        own: FloatArray | None = None,
        table: CellTable | None = None,
        rates: FloatArray | None = None,
    ) -> None:
        self.min_cost = min_cost
        self.has_own_costs = own is not None
        self.has_areas = rates is not None
        self.is_uniform = not (self.has_own_costs or self.has_areas)
        if own is not None:
            self.own = own.reshape(-1)
        if table is not None and rates is not None:
            self.area_kinds, self.rates = table.area_kinds, rates

    @kernel(inline=True)
    def of(self, cell: i64) -> f64:
        if not self.has_areas:
            return self.own[cell] if self.has_own_costs else self.min_cost
        rate = self.rates[min(self.area_kinds[cell], self.rates.shape[0] - 1)]
        return rate * self.own[cell] if self.has_own_costs else rate

    @kernel(inline=True)
    def has_landmarks(self, table: CellTable) -> Bool:
        """Whether there are landmarks, and no edit has outdated them."""
        return self.landmarks is not None and self.landmarks_edit_count == table.log.count

    @kernel(inline=True)
    def prefers_landmarks(self, table: CellTable) -> Bool:
        """Whether a query should use landmarks without having asked for them.

        Landmarks that one query asked for do not count: they must not change another's work.
        """
        return self.default_landmark_count > 0 and self.has_landmarks(table)
