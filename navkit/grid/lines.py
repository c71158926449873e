"""Straight lines over a grid: lines of sight, the cells that a line crosses, and its cost.

The walk from cell to cell is the voxel traversal of Amanatides and Woo (1987). Where a line passes
exactly through a corner, ours steps diagonally.
"""

import cython

from navkit.geometry.extents import extent_distance
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import along, clamp, distance, segment_distance_squared, sub, unit
from navkit.grid.cells import CellTable
from navkit.grid.costs import CellCosts
from navkit.grid.records import Coords
from navkit.map.records import NOWHERE
from navkit.native import (
    INFINITY,
    Bool,
    Pointer,
    Struct,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    sqrt,
)

# In cells: a line keeps this far from a corner, so it never passes between two that touch.
MIN_CORNER_GAP = 1e-7
CELLS_PER_WORK: i64 = 16  # following a line over this many cells is one unit of work


class GridRay(Struct):
    """A walk along a segment, cell by cell. Distances are fractions of its length, from 0 to 1."""

    cell: i32  # the cell that the walk is in
    x_step: i32  # what crossing into the next column adds to `cell`
    y_step: i32  # the same for the next row
    beside: i32  # along a border, what to add to `cell` for the one on the other side; else 0
    is_over: i32  # the segment's end has been reached
    left_at: f64  # where it left the previous cell
    next_x: f64  # where it crosses into the next column
    next_y: f64  # the same for the next row
    x_gap: f64  # the distance from one column to the next
    y_gap: f64  # the same for rows


@kernel(inline=True)
def is_in_sight(table: CellTable, start: Vec, end: Vec, radius: f64) -> Bool:
    """Whether a body can go straight between two points."""
    return first_wall_in_way(table, start, end, radius) == NOWHERE


@kernel
def first_wall_in_way(table: CellTable, start: Vec, end: Vec, radius: f64) -> i32:
    """A closed cell that a body would touch between two points, or NOWHERE.

    For a body that fits in a cell, the band that it sweeps has square ends.
    """
    a, b = table.to_cell_space(start), table.to_cell_space(end)
    reach = radius / table.size - MIN_CORNER_GAP
    first = table.coords_at(min(a.x, b.x) - reach, min(a.y, b.y) - reach)
    last = table.coords_at(max(a.x, b.x) + reach, max(a.y, b.y) + reach)
    left, right = min(first.x, last.x), max(first.x, last.x)
    slope, half_width = 0.0, INFINITY
    if fabs(b.y - a.y) > MIN_CORNER_GAP:
        slope = (b.x - a.x) / (b.y - a.y)
        half_width = max(reach, MIN_CORNER_GAP) * sqrt(1 + slope * slope) + fabs(slope) / 2
    top, bottom = min(first.y, last.y), max(first.y, last.y)
    for done in range(bottom - top + 1):  # from the start, where most callers expect a wall
        y = top + done if a.y <= b.y else bottom - done
        middle = a.x + (y + 0.5 - a.y) * slope
        low = cython.cast(i32, clamp(middle - half_width, left, right))
        high = cython.cast(i32, clamp(middle + half_width, left, right))
        for cell in range(y * table.stride + low, y * table.stride + high + 1):
            if not table.is_walkable(cell) and (
                not table.is_wide(radius) or _is_touched(table.coords(cell), a, b, reach)
            ):
                return cell
    return NOWHERE


@kernel
def _is_touched(cell: Coords, a: Vec, b: Vec, reach: f64) -> Bool:
    """Whether a cell is within reach of a segment. It is all in cell space."""
    square = Extent(Vec(cell.x, cell.y), Vec(cell.x + 1, cell.y + 1))
    return (
        segment_distance_squared(a, b, Vec(cell.x + 0.5, cell.y + 0.5)) < 0.25
        or min(extent_distance(square, a), extent_distance(square, b)) < reach
        or segment_distance_squared(a, b, nearest_corner(cell, a, b)) < reach * reach
    )


@kernel
def nearest_corner(cell: Coords, a: Vec, b: Vec) -> Vec:
    """The corner of a cell that is nearest to a segment. It is all in cell space."""
    nearest, least = a, INFINITY
    for index in range(4):
        corner = Vec(cell.x + (index & 1), cell.y + (index >> 1))
        squared = segment_distance_squared(a, b, corner)
        if squared < least:
            nearest, least = corner, squared
    return nearest


@kernel(inline=True)
def fraction_to_border(place: f64, whole: i32, span: f64) -> f64:
    """On one axis: the fraction of a move by `span` after which it leaves cell `whole`."""
    return INFINITY if span == 0 else (whole + (span > 0) - place) / span


@kernel(inline=True)
def _is_on_border(place: f64) -> Bool:
    return fabs(place - cython.cast(i32, place + 0.5)) < MIN_CORNER_GAP


@kernel
def begin_ray(table: CellTable, start: Vec, end: Vec) -> GridRay:
    """Start a walk between two points in map units. Both must be on the grid."""
    a = table.to_cell_space(start)
    span = sub(table.to_cell_space(end), a)
    beside: i32 = 0
    if fabs(span.y) < MIN_CORNER_GAP and _is_on_border(a.y):
        a, span, beside = Vec(a.x, a.y + 0.5), Vec(span.x, 0), -table.stride
    elif fabs(span.x) < MIN_CORNER_GAP and _is_on_border(a.x):
        a, span, beside = Vec(a.x + 0.5, a.y), Vec(0, span.y), -1
    inside = along(a, unit(span), MIN_CORNER_GAP)
    coords = table.coords_at(inside.x, inside.y)
    return GridRay(
        table.cell(coords),
        1 if span.x > 0 else -1,
        table.stride if span.y > 0 else -table.stride,
        beside,
        False,
        0,
        fraction_to_border(a.x, coords.x, span.x),
        fraction_to_border(a.y, coords.y, span.y),
        1 / fabs(span.x),
        1 / fabs(span.y),
    )


@kernel(inline=True)
def leave_cell(ray: Pointer[GridRay]) -> f64:
    """Step to the next cell, and return the fraction of the segment that lay in the last."""
    entered_at = ray.left_at
    ray.left_at = min(ray.next_x, ray.next_y, 1.0)
    same_position = ray.left_at + MIN_CORNER_GAP * min(ray.x_gap, ray.y_gap)
    ray.is_over = same_position >= 1
    if ray.next_x <= same_position:
        ray.cell += ray.x_step
        ray.next_x += ray.x_gap
    if ray.next_y <= same_position:
        ray.cell += ray.y_step
        ray.next_y += ray.y_gap
    return ray.left_at - entered_at


@kernel(inline=True)
def rate_along(table: CellTable, costs: CellCosts, ray: GridRay) -> f64:
    """The cost of the ray's cell. Along a border, it is that of the cheaper side."""
    rate = costs.of(ray.cell) if table.is_walkable(ray.cell) else INFINITY
    other = ray.cell + ray.beside
    if 0 <= other < ray.cell and table.is_walkable(other):
        rate = min(rate, costs.of(other))
    return rate if rate < INFINITY else costs.min_cost  # a wall's cost means nothing


@kernel
def cost_of_line(table: CellTable, costs: CellCosts, start: Vec, end: Vec) -> f64:
    """The sum, over the cells that a segment crosses, of each one's cost times the length in it."""
    if costs.is_uniform:
        return costs.min_cost * distance(start, end)
    ray, mean_rate = begin_ray(table, start, end), 0.0
    while not ray.is_over and 0 <= ray.cell < table.count():
        rate = rate_along(table, costs, ray)
        mean_rate += rate * leave_cell(cython.address(ray))
    return mean_rate * distance(start, end)
