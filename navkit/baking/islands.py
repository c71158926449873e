"""Groups joined tiles into islands, so that those too narrow or inside a solid can be left out."""

from typing import NamedTuple

import numpy as np

from navkit.baking.joints import Joints
from navkit.baking.primitives import height_at
from navkit.baking.union_find import number_sets, unite
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import zeroed
from navkit.native import Floats, Ints, i32


class Islands(NamedTuple):
    """The connected parts of the ground."""

    of_tile: IntArray
    widths: FloatArray  # of a rectangle with the island's area and perimeter
    samples: FloatArray  # (n, 3): a point well inside each


def find_islands(joints: Joints) -> Islands:
    tiles = joints.tiles
    islands: Ints = np.arange(tiles.count, dtype=np.int32)
    joint: i32
    for joint in range(0, joints.count, 2):
        if joints.length_of(joint) > 0:
            unite(islands, joints.tile_of(joint), joints.tile_of(joint + 1))
    count = number_sets(islands)
    areas: Floats = zeroed("f64", count)
    perimeters: Floats = zeroed("f64", count)
    roomiest: Floats = zeroed("f64", count)
    samples: Floats = zeroed("f64", 3 * count)
    for joint in range(joints.count):
        perimeters[islands[joints.tile_of(joint)]] -= joints.length_of(joint)
    for number in range(tiles.count):
        tile, island = tiles.items[number], islands[number]
        areas[island] += tile.area
        perimeters[island] += tile.perimeter
        if tile.area > roomiest[island] * tile.perimeter:
            roomiest[island] = tile.area / tile.perimeter
            samples[3 * island], samples[3 * island + 1] = tile.middle.x, tile.middle.y
            samples[3 * island + 2] = height_at(tiles.planes[number], tile.middle)
    quarters = perimeters.base / 4
    widths = quarters - np.sqrt(np.maximum(quarters * quarters - areas.base, 0))
    return Islands(islands.base, widths, samples.base.reshape(-1, 3))
