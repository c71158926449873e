"""Tells how much of a straight move is free, for many moves in a row.

It gives the fractions of `Map.raycast`, and nothing else. That lets a mesh or a grid answer most
rays by a plain walk from cell to cell. A ray that grazes a corner is left to `WallQuery.cast`, and
so is a body that may touch a wall.
"""

import numpy as np

from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.positions import position_in_row
from navkit.geometry.records import FLAT, Position, Vec
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, Floats, check_signals, f64, i32, kernel

IN_DOUBT = -1.0  # as the result of a walk
GRAZE = 8.0  # in tolerances: a walk that passes a corner or ends at a wall this closely is in doubt
# The fraction of a move that meets no wall, but ends on another floor: the last number below 1.
ENDS_ON_OTHER_FLOOR = 0.9999999999999999
RAYS_PER_SIGNAL_CHECK = 256


@kernel
class RayCaster:
    """Each kind of map supplies `walk`. It borrows a wall query for as long as it is used."""

    wall_query: WallQuery
    up: i32  # the axis of height
    wants_blocker: Bool  # without it, a walk need not set the blocker
    has_blocker: Bool  # whether the next two are set; they never are on stacked floors
    blocker_start: Vec  # a wall that has stopped a ray, with the ray's start on its left
    blocker_end: Vec

    def __init__(self, wall_query: WallQuery, up: i32) -> None:
        self.wall_query, self.up = wall_query, up

    @kernel
    def walk(self, start: Location, end: Position, radius: f64) -> f64:
        """The free fraction of a ray, or IN_DOUBT. It may set the blocker."""
        return IN_DOUBT

    @kernel
    def free_fraction(self, start: Position, end: Position, radius: f64) -> f64:
        origin = self.wall_query.locate_at(start, end.point)
        if origin.cell == NOWHERE:
            return 0
        fraction = self.walk(origin, end, radius)
        if fraction != IN_DOUBT:
            return fraction
        fraction = self.wall_query.cast(origin, end.point, radius).fraction
        if fraction == 1 and self.up != FLAT and not self.wall_query.gathered_floor(end):
            return ENDS_ON_OTHER_FLOOR
        return fraction

    @kernel(gil=True)
    def free_fractions(self, starts: FloatArray, ends: FloatArray, radius: f64) -> FloatArray:
        """The two arrays have been checked, and have as many rows."""
        firsts: Floats = starts.ravel()
        lasts: Floats = ends.ravel()
        fractions: Floats = zeroed("f64", len(starts))
        for row in range(fractions.shape[0]):
            start, end = position_in_row(firsts, row, self.up), position_in_row(lasts, row, self.up)
            fractions[row] = self.free_fraction(start, end, radius)
            if row % RAYS_PER_SIGNAL_CHECK == 0:
                check_signals()
        return np.asarray(fractions.base)
