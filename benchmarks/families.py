"""Generates five families of ground from a seed. The size is about how many things stand on it."""

import math

import numpy as np
import shapely
from scipy import ndimage

import navkit

SIDE_PER_THING = 14


def side_for(size):
    return round(SIDE_PER_THING * math.sqrt(size))


def town(size, rng):
    """Turned buildings, scattered so that some overlap."""
    side = side_for(size)
    middles = rng.uniform(0, side, (size, 2)).view(complex)
    halves = rng.uniform(1.5, 5, (size, 2, 1))
    corners = halves[:, 0] * [-1, 1, 1, -1] + halves[:, 1] * [-1j, -1j, 1j, 1j]
    rings = middles + corners * np.exp(1j * rng.uniform(0, np.pi, (size, 1)))
    return shapely.box(0, 0, side, side), shapely.polygons(rings.view(float).reshape(-1, 4, 2))


def forest(size, rng):
    """Thin trunks of eight sides, between which one sees far."""
    side = side_for(size) / 2
    trunks = shapely.points(rng.uniform(0, side, (size, 2)))
    radii = rng.uniform(0.4, 1.2, size)
    return shapely.box(0, 0, side, side), shapely.buffer(trunks, radii, quad_segs=2)


def blots(size, rng, blur, share):
    """Smooth shapes that cover a share of a square."""
    side = side_for(size) // 2
    noise = ndimage.gaussian_filter(rng.normal(size=(side, side)), blur)
    rows, columns = np.nonzero(noise > np.quantile(noise, 1 - share))
    cells = shapely.coverage_union_all(shapely.box(columns, rows, columns + 1, rows + 1))
    shapes = shapely.get_parts(shapely.simplify(shapely.make_valid(cells), 0.8))
    return shapely.box(0, 0, 2 * side, 2 * side), shapely.transform(shapes, lambda xy: 2 * xy)


def cave(size, rng):
    """Winding passages, with many dead ends."""
    return blots(size, rng, blur=2, share=0.42)


def terrain(size, rng):
    """Open country with lakes and cliffs."""
    return blots(size, rng, blur=3.5, share=0.25)


def interior(size, rng):
    """Rooms with a table in each. Three walls in four have a door."""
    count, room, door, half_wall = round(math.sqrt(size / 2)), 12, 2.5, 0.2
    blocks = []
    for x, y in np.ndindex(count, count):
        left, top = x * room, y * room
        table = np.add((left, top), rng.uniform(3, room - 5, 2))
        blocks.append((*table, *(table + rng.uniform(1, 2, 2))))
        for is_upright in (True, False):
            gap = rng.uniform(1, room - door - 1)
            parts = [(0, gap), (gap + door, room)] if rng.random() < 0.75 else [(0, room)]
            for start, end in parts:
                box = np.array([[start, -half_wall], [end, half_wall]])
                blocks.append(((box[:, ::-1] if is_upright else box) + (left, top)).ravel())
    return shapely.box(0, 0, count * room, count * room), shapely.box(*np.array(blocks).T)


def lifted(points):
    """The points on gently rolling ground."""
    points = np.asarray(points)
    return np.concatenate([points, np.sin(points / 40).sum(axis=-1, keepdims=True)], axis=-1)


FAMILIES = {family.__name__: family for family in (town, forest, cave, interior, terrain)}


def mesh_of(family, size, seed):
    return navkit.NavMesh.from_polygons(*FAMILIES[family](size, np.random.default_rng(seed)))
