"""Loading a level, beside a parser's own time plus the build of the same mesh."""

import base64
import json
import pathlib
import tempfile
import zlib

import numpy as np
import pytiled_parser
import shapely
import trimesh
from PIL import Image

import navkit
from benchmarks.common import best_of, data_file, print_table
from navkit.formats.level import Surface
from navkit.formats.reading import read_level
from navkit.navmesh.building.outline import outline_level

PUBLIC = {
    "tiled/tuxemon/maps/taba_town.tmx": "Collisions",
    "tiled/tuxemon/maps/buddha_mountain.tmx": "Collisions",
    "tiled/python-monsters/maps/world.tmx": "Collisions",
    "tiled/workadventure/office.tmj": "collisions",
    "tiled/arcade/map2_level_1.json": "Platforms",
    "tiled/bevy_ecs_tiled/maps/hexagonal/infinite_pointy_top_odd.tmx": "Tile Layer 1",
    "ldtk/Typical_2D_platformer_example.ldtk": "Collisions",
    "ldtk/Test_file_for_API_showing_all_features.ldtk": "walls",
    "polygons/floorplans/SiB2023_entrance_jupedsim.wkt": None,
    "levels3d/yuka/basic/navmesh.gltf": None,
}
PARSERS = {
    ".ldtk": lambda path: json.loads(path.read_bytes()),
    ".geojson": lambda path: shapely.from_geojson(path.read_bytes()),
    ".wkt": lambda path: shapely.from_wkt(path.read_text()),
    ".png": lambda path: np.asarray(Image.open(path)),
    **dict.fromkeys((".tmx", ".tmj", ".json"), pytiled_parser.parse_map),
    **dict.fromkeys((".obj", ".gltf", ".glb"), trimesh.load_mesh),
}


def write_tmx(path, width, height, layer, orientation="orthogonal"):
    path.write_text(
        f'<map version="1.10" tiledversion="1.10" orientation="{orientation}" infinite="0" '
        f'renderorder="right-down" width="{width}" height="{height}" tilewidth="16" '
        'tileheight="16" nextlayerid="2" nextobjectid="1"><tileset firstgid="1" name="t" '
        f'tilewidth="16" tileheight="16" tilecount="1" columns="1"/>{layer}</map>'
    )
    return path


def large_levels(folder):
    """A StarCraft map of 1024 by 768 cells in each format, and a map of many objects."""
    source = data_file("grids/Aurora.map")
    walkable, mesh = read_level(source).ground.walkable, navkit.NavMesh.load(source)
    height, width = walkable.shape
    tiles = base64.b64encode(zlib.compress((~walkable).astype("<u4").tobytes())).decode()
    layer = (
        f'<layer id="1" name="Walls" width="{width}" height="{height}">'
        f'<data encoding="base64" compression="zlib">{tiles}</data></layer>'
    )
    yield write_tmx(folder / "Aurora.tmx", width, height, layer), "Walls"
    yield write_tmx(folder / "Aurora isometric.tmx", width, height, layer, "isometric"), "Walls"
    Image.fromarray(walkable).save(folder / "Aurora.png")
    yield folder / "Aurora.png", None
    ground = shapely.coverage_union_all(shapely.polygons(mesh.vertices[mesh.faces]))
    (folder / "Aurora.geojson").write_text(shapely.to_geojson(shapely.make_valid(ground)))
    yield folder / "Aurora.geojson", None
    hills = 9 * np.sin(mesh.vertices[:, 0] / 90)
    surface = trimesh.Trimesh(np.insert(mesh.vertices, 1, hills, axis=1), mesh.faces)
    for name in ("Aurora.obj", "Aurora.glb"):
        surface.export(folder / name)
        yield folder / name, None
    objects = "".join(
        f'<object id="{n}" x="{x:.1f}" y="{y:.1f}" width="30" height="20" rotation="{x % 90:.0f}"/>'
        for n, (x, y) in enumerate(np.random.default_rng(1).uniform(0, 8000, (10_000, 2)))
    )
    layer = f'<objectgroup id="1" name="Walls">{objects}</objectgroup>'
    yield write_tmx(folder / "10,000 objects.tmx", 500, 500, layer), "Walls"


def build_from(level):
    if isinstance(level.ground, Surface):
        return navkit.SurfaceMesh(level.ground)
    return navkit.NavMesh(outline_level(level))


def measure(path, solid, rounds):
    level = read_level(path, solid=solid)
    parse, build, load = 1000 * best_of(
        rounds,
        lambda: PARSERS[path.suffix](path),
        lambda: build_from(level),
        lambda: navkit.NavMesh.load(path, solid=solid),
    )
    return [
        path.name,
        f"{parse:.1f}",
        f"{build:.1f}",
        f"{load:.1f}",
        f"{load / (parse + build):.2f}",
    ]


def run():
    rows = [measure(data_file(name), solid, 7) for name, solid in PUBLIC.items()]
    with tempfile.TemporaryDirectory() as folder:
        rows += [measure(path, solid, 2) for path, solid in large_levels(pathlib.Path(folder))]
    header = ["File", "Parser", "Build", "load", "load / (parser + build)"]
    print_table("Loading a mesh: ms", header, rows)
