"""Writes small Tiled maps, and turns what was read into one shapely geometry."""

import numpy as np
import shapely

from navkit.formats.level import Cells
from navkit.formats.reading import read_level

PLAIN_TILES = '<tileset firstgid="1" name="t" tilewidth="16" tileheight="16" tilecount="9"/>'


def attributes(values):
    return " ".join(f'{key}="{value}"' for key, value in values.items())


def write_tmx(path, body, tilesets=PLAIN_TILES, **header):
    header = {"orientation": "orthogonal", "width": 20, "height": 20} | header
    header = {"tilewidth": 16, "tileheight": 16} | header
    path.write_text(
        f'<?xml version="1.0"?>\n<map {attributes(header)}>\n{tilesets}\n{body}\n</map>'
    )
    return path


def tile_layer(rows, name="Walls", **more):
    height, width = np.shape(rows)
    header = attributes({"name": name, "width": width, "height": height} | more)
    numbers = ",\n".join(",".join(map(str, row)) for row in rows)
    return f'<layer {header}><data encoding="csv">\n{numbers}\n</data></layer>'


def object_layer(objects, name="Walls", **more):
    return f"<objectgroup {attributes({'name': name} | more)}>{objects}</objectgroup>"


def ground_of(path, **options):
    level = read_level(path, **options)
    ground = level.ground
    if isinstance(ground, Cells):
        y, x = np.nonzero(ground.walkable) * np.array(ground.size) + np.c_[ground.origin[::-1],]
        ground = shapely.box(x, y, x + ground.size, y + ground.size)
    return shapely.union_all(ground) - shapely.union_all(shapely.make_valid(level.obstacles))


def blocked_of(path, **options):
    frame = {key: options[key] for key in ("y_up", "scale", "level") if key in options}
    return ground_of(path, solid=(), **frame) - ground_of(path, **options)


def assert_same(found, expected):
    assert (found ^ expected).area <= 1e-9 * expected.area
