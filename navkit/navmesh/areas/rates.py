"""What a unit of length costs in each piece, under one table of costs."""

from typing import Any

import numpy as np

from navkit.native import INFINITY, Bool, Floats, Pointer, Writable, f64, kernel
from navkit.navmesh.records import Piece

OWN_COST = -1.0


@kernel
class Rates:
    """A query's overrides, by the number of each name."""

    overrides: Floats  # OWN_COST for a name that has none
    least: Writable[f64]  # the least rate of any ground
    guide: Writable[Any]  # the `CostGuide` that suits them best, or None
    wants_guide: Writable[Bool]  # whether a guide of their own would be better
    share: Writable[f64]  # no ground costs less than this many times its rate in that guide

    def __init__(self, overrides: dict[int, float]) -> None:
        self.overrides = np.full(max(overrides, default=0) + 1, OWN_COST)
        for name, cost in overrides.items():
            self.overrides[name] = cost
        self.least = 1

    @kernel(inline=True)
    def of_area(self, piece: Pointer[Piece]) -> f64:
        cost = self.overrides[piece.name] if piece.name < self.overrides.shape[0] else OWN_COST
        return piece.cost if cost < 0 else cost

    @kernel(inline=True)
    def of(self, piece: Pointer[Piece]) -> f64:
        return self.of_area(piece) * piece.factor

    @kernel(inline=True)
    def forbids(self, piece: Pointer[Piece]) -> Bool:
        return self.of_area(piece) == INFINITY
