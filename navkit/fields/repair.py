"""Repairs a whole field on a grid, outward from the cells that have changed.

It ends where the costs come out as they were, and gives the same bits as a fresh flood. The rule is
that of Lifelong Planning A* (Koenig, Likhachev and Furcy, 2004).
"""

from typing import Any

import cython

if not cython.compiled:
    from navkit.fields.cell_field import LEAST_RISE, CellField
    from navkit.fields.field import Field
    from navkit.fields.kinds import field_like
    from navkit.fields.records import Lead
    from navkit.grid.cells import CellTable
    from navkit.native import INFINITY, Bool, f64, i32, i64
    from navkit.search.heap import Heap
    from navkit.space.ground import Tariff

# A cell takes several times as long to repair as to flood. Past this share, a flood is sooner done.
MOST_REPAIRED_SHARE = cython.declare(f64, 0.125)
FEWEST_REPAIRS = cython.declare(i64, 1024)


def repaired(old: Field, tariff: Tariff, is_shared: Bool) -> Any:
    """The field for the map as it is now, or None. The old one is used up unless it is shared."""
    if not (isinstance(old, CellField) and _can_repair(old, tariff)):
        return None
    field: CellField = _copy_of(old, tariff) if is_shared else old
    field.version = -1
    if not FieldRepair(field).run():
        return None
    field.tariff, field.version = tariff, tariff.ground.own().version
    field.edits_seen = field.table.edit_count
    return field


@cython.cfunc
def _can_repair(field: CellField, tariff: Tariff) -> Bool:
    is_alike: Bool = tariff.ground is field.tariff.ground and tariff.chart is field.tariff.chart
    has_links: Bool = field.stops.count > 0 or len(tariff.ground.own().links) > 0
    is_plain: Bool = not (has_links or field.has_gate) and field.rates.least > 0
    is_whole: Bool = field.known == INFINITY and field.source_count == field.goals.shape[0]
    is_logged: Bool = field.table.edit_count - field.edits_seen <= field.table.edited.count
    return is_alike and is_plain and is_whole and is_logged and field.version >= 0


@cython.cfunc
def _copy_of(old: CellField, tariff: Tariff) -> CellField:
    field = cython.cast(CellField, field_like(old, tariff))
    field.coded_costs, field.origins = old.coded_costs.base.copy(), old.origins.base.copy()
    field.sources, field.source_count, field.planted = old.sources, old.source_count, old.planted
    field.seeded, field.known, field.edits_seen = old.seeded, old.known, old.edits_seen
    return field


@cython.final
@cython.cclass
class FieldRepair:
    field: CellField
    table: CellTable
    doubtful: Heap  # cells, by the lesser of the cost that they have and the one they are offered
    least_rise: f64
    has_failed: Bool

    def __init__(self, field: CellField) -> None:
        self.field, self.table, self.doubtful = field, field.table, Heap()
        self.least_rise = LEAST_RISE * field.least_rate * self.table.size

    @cython.cfunc
    def run(self) -> Bool:
        edited, missed = self.table.edited, self.table.edit_count - self.field.edits_seen
        for index in range(edited.count - missed, edited.count):
            self._doubt(edited.items[index])
            self._doubt_neighbors(edited.items[index], -INFINITY)
        left = FEWEST_REPAIRS + cython.cast(i64, MOST_REPAIRED_SHARE * self.table.count())
        while self.doubtful.count > 0 and left > 0 and not self.has_failed:
            level = self.doubtful.least_key()
            left -= self._settle(self.doubtful.pop(), level)
        return self.doubtful.count == 0 and not self.has_failed

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_right(self, cell: i32, lead: Lead) -> Bool:
        is_same: Bool = lead.cost == self.field.cost_of(cell)
        return is_same and (lead.cost == INFINITY or lead.origin == self.field.origin_of(cell))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _doubt(self, cell: i32) -> cython.void:
        lead, cost = self.field.best_way(cell), self.field.cost_of(cell)
        self.has_failed |= min(lead.cost, cost) <= self.field.planted
        if not self._is_right(cell, lead):
            self.doubtful.push(min(lead.cost, cost), cell)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _doubt_neighbors(self, cell: i32, level: f64) -> cython.void:
        for direction in range(8):
            other = cell + self.table.offsets[direction]
            if self.table.is_open[other] and self.field.cost_of(other) > level:
                self._doubt(other)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _settle(self, cell: i32, level: f64) -> i32:
        """All costs below the level are right. Returns how many cells it has changed."""
        lead, cost = self.field.best_way(cell), self.field.cost_of(cell)
        if self._is_right(cell, lead):
            return 0
        if min(lead.cost, cost) > level:
            self.doubtful.push(min(lead.cost, cost), cell)
            return 0
        if lead.cost < level + self.least_rise:
            self.field.write(cell, lead.cost, lead.origin)
        else:
            self.field.write(cell, INFINITY, 0)
            self._doubt(cell)
        self._doubt_neighbors(cell, level + self.least_rise)
        return 1
