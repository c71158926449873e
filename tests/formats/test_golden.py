"""Each kind of level file must give the same bits on every platform, or lockstep games drift.

A level has two checksums, to show where a difference arises: one of the numbers that the reader
gives, and one of the mesh and the grid built from them. A deliberate change to a reader, or to
how maps are built, changes them. Put in the new numbers then, and only then.
"""

import json
import zlib

import numpy as np
import pytest
import shapely
from PIL import Image

from navkit import Grid, NavMesh
from navkit.formats.level import Cells, Faces, Surface
from navkit.formats.reading import read_level
from tests.formats.gltf_files import every_feature
from tests.formats.maps import object_layer, tile_layer, write_tmx

pytestmark = pytest.mark.golden

TILESET = (
    '<tileset firstgid="1" tilewidth="16" tileheight="16"><tileoffset x="1" y="-2"/><tile id="1">'
    '<objectgroup><object x="3.3" y="1.7" width="9.1" height="5.3" rotation="23"><ellipse/>'
    "</object></objectgroup></tile></tileset>"
)
OBJECTS = (
    '<object x="70.3" y="20.9" width="61.7" height="23.1" rotation="33.3"><ellipse/></object>'
    '<object x="90.1" y="50.7" width="45.9" height="13.3" rotation="-71.9"/>'
    '<object x="30.7" y="90.1" width="33.3" height="11.9" rotation="200.5"><capsule/></object>'
    '<object x="9.9" y="111.1" rotation="7"><polyline points="0,0 30.3,9.1 50.7,-3.3"/></object>'
    '<object gid="2147483650" x="120.3" y="130.1" width="27.7" height="35.3" rotation="11.1"/>'
)
PATTERN = (np.arange(9 * 13).reshape(9, 13) * 7 % 11) > 1
PLAN = (
    "POLYGON ((0.1 0.3, 30.7 -1.9, 33.3 21.1, -2.3 19.7, 0.1 0.3), "
    "(5.1 5.3, 9.7 6.1, 7.3 9.9, 5.1 5.3))"
)
ANNEX = "POLYGON ((25.3 9.1, 44.9 3.7, 41.3 30.1, 25.3 9.1))"
FENCE = "LINESTRING (14.3 -5.1, 17.9 13.7, 28.1 15.3)"


def tiled(**header):
    def write(path):
        tiles = tile_layer([[1, 0, 0x20000002], [0, 0x50000002, 0]], offsetx=0.7)
        mud = object_layer('<object x="9" y="40" width="40" height="21" rotation="13"/>', "Mud")
        write_tmx(path, tiles + object_layer(OBJECTS) + mud, TILESET, width=10, height=10, **header)
        return {"solid": "Walls", "costs": {"Mud": 2.5}, "y_up": True, "scale": 0.3}

    return write


def tiled_world(path):
    options = tiled()(path.with_name("a.tmx"))
    maps = [{"fileName": "a.tmx", "x": x, "y": y} for x, y in ((0, 0), (160, -37))]
    path.write_text(json.dumps({"type": "world", "maps": maps}))
    return options


def ldtk(path):
    crate = {"__identifier": "Crate", "px": [50, 41], "__pivot": [0.3, 0.7], "width": 23}
    common = {"__identifier": "Walls", "__cWid": 13, "__cHei": 9, "__gridSize": 8}
    cells = {"__type": "IntGrid", "intGridCsv": (1 - PATTERN).ravel().tolist()}
    layers = [
        common | cells | {"__pxTotalOffsetX": 3, "entityInstances": []},
        common | {"__type": "Entities", "entityInstances": [crate]},
    ]
    levels = [{"identifier": n, "pxWid": 100, "pxHei": 72, "layerInstances": layers} for n in "AB"]
    path.write_text(json.dumps({"jsonVersion": "1.5.3", "levels": levels}))
    return {"solid": "Walls", "scale": 0.3}


def geojson(path):
    shapes = [shapely.geometry.mapping(shapely.from_wkt(text)) for text in (PLAN, ANNEX, FENCE)]
    path.write_text(json.dumps({"type": "GeometryCollection", "geometries": shapes}))
    return {"scale": 1.7}


def image(path):
    Image.fromarray(
        np.stack([PATTERN * 230, PATTERN * 99 + 40, ~PATTERN * 250], -1).astype("u1")
    ).save(path)
    return {"y_up": True, "scale": 3.3}


def gltf(**options):
    return lambda path: every_feature().write(path) and options


def text(content, **options):
    return lambda path: path.write_text(content) and options


OBJ = (
    "v 0.1 0 0.3\nv 10.7 0.3 0.1\nv 10.3 0.9 4.1\nv 4.3 0.2 4.7\nv 4.1 0.7 10.9\nv 0.3 0.1 10.1\n"
    "v 17.7 2.3 0.9\nv 16.1 1.1 5.3\nf 1 2 3 4 5 6\nf 2 7 8 3\n"
)
MESH = (
    "mesh 3 8 2  0.1 0.3  5.3 0.1  10.7 0.9  10.3 4.1  4.3 4.7  0.3 10.1  17.7 0.3  16.1 5.3\n"
    "1 6 1 2 3 4 5 6 0 0 0 2 0 0\n1 4 3 7 8 4 1 0 0 0\n"
)
MAP = "type octile\nheight 9\nwidth 13\nmap\n" + "\n".join(
    map("".join, np.where(PATTERN, ".", "T"))
)

WRITERS = {
    "orthogonal.tmx": tiled(),
    "isometric.tmx": tiled(orientation="isometric", tilewidth=34, tileheight=18),
    "hexagonal.tmx": tiled(orientation="hexagonal", hexsidelength=8, staggeraxis="x"),
    "oblique.tmx": tiled(orientation="oblique", skewx=5, skewy=3, tilewidth=18, tileheight=14),
    "a.world": tiled_world,
    "a.ldtk": ldtk,
    "a.geojson": geojson,
    "a.wkt": text(f"{PLAN}\n{ANNEX}\n{FENCE}"),
    "a.png": image,
    "a.obj": text(OBJ, scale=1.3),
    "y_up.gltf": gltf(),
    "z_up.glb": gltf(up="z", scale=1.1),
    "a.map": text(MAP, scale=2.7),
    "a.mesh": text(MESH, scale=1.9),
}
GOLDEN = {
    "orthogonal.tmx": (4068127819, 1333497497),
    "isometric.tmx": (2371851968, 2889962079),
    "hexagonal.tmx": (1685593510, 1285313897),
    "oblique.tmx": (2208177640, 3661834960),
    "a.world": (831701571, 1236928498),
    "a.ldtk": (3752761500, 880658808),
    "a.geojson": (4260038839, 3223170103),
    "a.wkt": (3975971798, 1734447376),
    "a.png": (3811017196, 973384147),
    "a.obj": (3866273675, 1614279424),
    "y_up.gltf": (666346462, 1124147769),
    "z_up.glb": (2934442573, 4125189518),
    "a.map": (2166407296, 32399841),
    "a.mesh": (3193752407, 1269267329),
}


def checksum(*arrays):
    return zlib.crc32(b"".join(np.asarray(array, "<f8").tobytes() for array in arrays))


def numbers_in(level):
    match level.ground:
        case Cells(walkable, size, origin):
            ground = [walkable, size, origin]
        case Faces() as faces:
            ground = list(faces)
        case Surface(corners):
            ground = [corners]
        case shapes:
            ground = [shapely.get_coordinates(shapes)]
    others = [level.obstacles, *(area.shape for area in level.areas)]
    return [*ground, *map(shapely.get_coordinates, others)]


def checksums(path):
    options = WRITERS[path.name](path)
    mesh, grid = NavMesh.load(path, **options), Grid.load(path, cell_size=1.1, **options)
    built = checksum(mesh.vertices, mesh.faces, grid.walkable, grid.origin)
    return checksum(*numbers_in(read_level(path, **options))), built


@pytest.mark.parametrize("name", WRITERS)
def test_a_level_file_has_its_golden_checksums(tmp_path, name):
    assert checksums(tmp_path / name) == GOLDEN[name]
