import base64
import gzip
import json
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
import pytiled_parser
import shapely
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from shapely import box

from navkit import FormatError, Grid, InputError, NavkitError, NavMesh
from navkit.formats.reading import read_choices, read_level
from tests.formats.maps import (
    assert_same,
    blocked_of,
    ground_of,
    object_layer,
    tile_layer,
    write_tmx,
)

FLIP_X, FLIP_Y, FLIP_DIAGONAL = 1 << 31, 1 << 30, 1 << 29
DESCRIBED_TILES = """<tileset firstgid="1" name="t" tilewidth="16" tileheight="16">
<tile id="1"><properties><property name="collides" type="bool" value="true"/></properties></tile>
<tile id="2"><properties><property name="collides" type="bool" value="false"/></properties></tile>
<tile id="3" type="rock"><objectgroup>
  <object type="base" x="0" y="0" width="8" height="4"/>
</objectgroup></tile>
</tileset>"""
PACKERS = {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress, "zstd": zstandard.compress}


def packed_layer(data, compression, width, height):
    text = base64.b64encode(PACKERS[compression](data)).decode()
    return (
        f'<layer name="Walls" width="{width}" height="{height}">'
        f'<data encoding="base64" compression="{compression}">{text}</data></layer>'
    )


@pytest.mark.parametrize(
    ("tile", "expected"), [('gid="1"', box(100, 100, 116, 132)), ("", box(84, 100, 100, 132))]
)
def test_anchor_and_rotation(tmp_path, tile, expected):
    item = f'<object {tile} x="100" y="100" width="32" height="16" rotation="90"/>'
    path = write_tmx(tmp_path / "a.tmx", object_layer(item))
    assert blocked_of(path, solid="Walls").equals(expected)


def test_infinite_map(tmp_path):
    chunk = f'<chunk x="-16" y="-16" width="16" height="16">1{",0" * 255}</chunk>'
    layer = f'<layer name="Walls" width="9" height="9"><data encoding="csv">{chunk}</data></layer>'
    path = write_tmx(tmp_path / "a.tmx", layer, infinite=1)
    assert blocked_of(path, solid="Walls").equals(box(-256, -256, -240, -240))
    assert NavMesh.load(path, solid="Walls").bounds == (-256, -256, 0, 0)


@pytest.mark.parametrize(
    ("inside", "area"),
    [
        ("", 800),
        ("<ellipse/>", 200 * np.pi),
        ("<capsule/>", 400 + 100 * np.pi),
        ('<polygon points="0,0 40,0 0,20"/>', 400),
        ("<point/>", 0),
        ("<text>Exit</text>", 0),
    ],
)
def test_object_shapes(tmp_path, inside, area):
    item = f'<object x="50" y="60" width="40" height="20">{inside}</object><object x="9" y="9"/>'
    path = write_tmx(tmp_path / "a.tmx", object_layer(item))
    assert 320**2 - NavMesh.load(path, solid="Walls").area == pytest.approx(area, rel=0.007)
    assert area == 0 or blocked_of(path, solid="Walls").bounds == (50, 60, 90, 80)


def test_polyline_is_a_wall(tmp_path):
    item = '<object x="50" y="0"><polyline points="0,0 0,80"/></object>'
    mesh = NavMesh.load(write_tmx(tmp_path / "a.tmx", object_layer(item)), solid="Walls")
    assert (mesh.area, mesh.find_path((40, 10), (60, 10)).length) == pytest.approx(
        (320**2, 141.42136)
    )


def test_isometric_objects_are_projected_and_then_turned(tmp_path):
    item = '<object x="32" y="32" width="32" height="32" rotation="90"/>'
    header = {"orientation": "isometric", "tilewidth": 64, "tileheight": 32}
    path = write_tmx(tmp_path / "a.tmx", object_layer(item), **header)
    diamond = shapely.Polygon([(640, 32), (624, 64), (608, 32), (624, 0)])
    assert read_level(path, solid="Walls").obstacles[0].equals(diamond)


def test_oblique_cells(tmp_path):
    header = {"orientation": "oblique", "skewx": 8, "skewy": 4, "width": 2, "height": 1}
    path = write_tmx(tmp_path / "a.tmx", tile_layer([[0, 1]]), **header)
    assert_same(
        blocked_of(path, solid="Walls"), shapely.Polygon([(16, 4), (32, 8), (40, 24), (24, 20)])
    )


@given(
    arrays(bool, (5, 6)),
    st.sampled_from(["staggered", "hexagonal"]),
    st.sampled_from("xy"),
    st.sampled_from(["odd", "even"]),
    st.integers(-3, 3),
)
def test_staggered_cells(tmp_path_factory, is_floor, kind, axis, index, first):
    is_floor[0, 0] = True
    side = 8 if kind == "hexagonal" else 0
    cap = 8 - side // 2
    outline = np.array([(8, 0), (16, cap), (16, cap + side), (8, 16), (0, cap + side), (0, cap)])
    cells = []
    for cell in np.argwhere(is_floor) + first:
        line, place = cell if axis == "y" else cell[::-1]
        corner = 16 * place + 8 * (line % 2 == (index == "odd")), line * (cap + side)
        cells.append(shapely.Polygon((outline + corner)[:, :: 1 if axis == "y" else -1]))
    numbers = ",".join(str(int(flag)) for flag in is_floor.flat)
    chunk = f'<chunk x="{first}" y="{first}" width="6" height="5">{numbers}</chunk>'
    path = write_tmx(
        tmp_path_factory.getbasetemp() / "a.tmx",
        f'<layer name="Floor"><data encoding="csv">{chunk}</data></layer>',
        orientation=kind,
        staggeraxis=axis,
        staggerindex=index,
        hexsidelength=8,
    )
    assert_same(ground_of(path, walkable="Floor"), shapely.union_all(cells))
    assert NavMesh.load(path, walkable="Floor").area == pytest.approx(sum(shapely.area(cells)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"solid": "Walls"}, [box(0, 0, 48, 16), box(48, 0, 56, 4)]),
        ({"solid": "Walls", "tile_shapes": False}, [box(0, 0, 64, 16)]),
        ({"solid": "Walls", "tile_shapes": "only"}, [box(48, 0, 56, 4)]),
        ({"solid": "collides"}, [box(16, 0, 32, 16), box(0, 20, 9, 29)]),
        ({"solid": "Walls/collides"}, [box(16, 0, 32, 16)]),
        ({"solid": "collides=false"}, [box(32, 0, 48, 16)]),
        ({"solid": "rock", "tile_shapes": False}, [box(48, 0, 64, 16)]),
        ({"solid": "base"}, [box(48, 0, 56, 4)]),
        ({"solid": [1, "door"]}, [box(0, 0, 16, 16), box(0, 20, 9, 29)]),
        ({"walkable": "Walls"}, [box(0, 16, 64, 32)]),
        ({"walkable": "Walls", "solid": 1}, [box(0, 16, 64, 32), box(0, 0, 16, 16)]),
        ({"solid": 1, "y_up": True, "scale": 0.5}, [box(0, 8, 8, 16)]),
        ({"solid": "door", "y_up": True, "scale": 2}, [box(0, 6, 18, 24)]),
    ],
    ids=str,
)
def test_choosing(tmp_path, options, expected):
    door = (
        '<object name="door" x="0" y="20" width="9" height="9">'
        '<properties><property name="collides" value="yes"/></properties></object>'
    )
    body = tile_layer([[1, 2, 3, 4], [0, 0, 0, 0]]) + object_layer(door, "Things", visible=0)
    path = write_tmx(tmp_path / "a.tmx", body, DESCRIBED_TILES, width=4, height=2)
    assert_same(blocked_of(path, **options), shapely.union_all(expected))


@pytest.mark.parametrize(
    ("flips", "expected"),
    [
        (FLIP_X, (8, 0, 16, 4)),
        (FLIP_Y, (0, 12, 8, 16)),
        (FLIP_DIAGONAL, (0, 0, 4, 8)),
        (FLIP_DIAGONAL | FLIP_X, (12, 0, 16, 8)),
    ],
)
def test_tile_shapes_flip_with_their_tile(tmp_path, flips, expected):
    path = write_tmx(tmp_path / "a.tmx", tile_layer([[4 | flips]]), DESCRIBED_TILES)
    assert blocked_of(path, solid="Walls").bounds == expected


def test_offsets_add_up_through_groups(tmp_path):
    inner = f'<group name="B" offsety="7">{tile_layer([[1]], offsetx=0.5)}</group>'
    path = write_tmx(tmp_path / "a.tmx", f'<group name="A" offsetx="30">{inner}</group>')
    for name in ("A", "B", "Walls", "A/B/Walls"):
        assert blocked_of(path, solid=name).bounds == (30.5, 7, 46.5, 23)


def test_templates_and_tilesets_of_either_form(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "é t.tsx").write_text("\ufeff" + DESCRIBED_TILES, "utf-8")
    template = {"tileset": {"firstgid": 5, "source": "é t.tsx"}, "object": {"gid": 8}}
    (tmp_path / "parts" / "rock.tj").write_text(json.dumps(template))
    item = '<object template="parts/rock.tj" x="100" y="100" width="32" height="32"/>'
    path = write_tmx(tmp_path / "a.tmx", object_layer(item))
    assert blocked_of(path, solid="rock").bounds == (100, 68, 116, 76)
    (tmp_path / "parts" / "é t.tsx").unlink()
    with pytest.raises(NavkitError, match=r"Errno 2.*é t\.tsx"):
        NavMesh.load(path, solid="Walls")


@pytest.mark.parametrize("key", ["type", "class"])
def test_an_objects_class_and_properties_override_its_tiles(tmp_path, key):
    passable = '<properties><property name="collides" value="false"/></properties>'
    items = (
        f'<object gid="4" {key}="decor" x="0" y="16"/><object gid="4" x="32" y="16"/>'
        f'<object gid="2" x="64" y="16">{passable}</object><object gid="2" x="96" y="16"/>'
    )
    path = write_tmx(tmp_path / "a.tmx", object_layer(items), DESCRIBED_TILES)
    lefts = {"decor": 0, "rock": 32, "collides=false": 64, "collides": 96}
    for name, x in lefts.items():
        assert blocked_of(path, solid=name, tile_shapes=False).equals(box(x, 0, x + 16, 16))


SHAPES = {
    "ellipse": ("<ellipse/>", 16 * np.sin(np.pi / 16) * 20 * 10),
    "polygon": ('<polygon points="0,0 30,0 0,30"/>', 450),
    "polyline": ('<polyline points="0,0 50,0 50,50"/>', 0),
    "point": ("<point/>", 0),
    "text": ("<text>Exit</text>", 0),
}


@pytest.mark.parametrize("own", [None, *SHAPES])
@pytest.mark.parametrize("inherited", SHAPES)
def test_an_objects_shape_overrides_its_templates(tmp_path, own, inherited):
    template = (
        f'<template><object width="40" height="20">{SHAPES[inherited][0]}</object></template>'
    )
    (tmp_path / "a.tx").write_text(template)
    item = f'<object template="a.tx" x="9" y="9">{SHAPES[own][0] if own else ""}</object>'
    mesh = NavMesh.load(write_tmx(tmp_path / "a.tmx", object_layer(item)), solid="Walls")
    assert 320**2 - mesh.area == pytest.approx(SHAPES[own or inherited][1], abs=1e-6)


def test_an_objects_class_overrides_its_templates(tmp_path):
    (tmp_path / "a.tx").write_text(
        '<template><object type="rock" width="4" height="4"/></template>'
    )
    items = '<object template="a.tx" class="decor"/><object template="a.tx" type="" x="8"/>'
    path = write_tmx(tmp_path / "a.tmx", object_layer(items))
    assert blocked_of(path, solid="rock").bounds == (8, 0, 12, 4)


@pytest.mark.parametrize(
    "name", ["physics", "solid", "physics.solid", "physics.body.mass=2", "mass", "marks=red"]
)
def test_members_of_class_properties_in_either_form(tmp_path, name):
    item = (
        '<object width="4" height="4"><properties><property name="physics" type="class">'
        '<properties><property name="solid" type="bool" value="true"/>'
        '<property name="wet" type="bool" value="false"/><property name="body" type="class">'
        '<properties><property name="mass" type="float" value="2"/></properties></property>'
        '</properties></property><property name="marks" type="list"><item value="red"/></property>'
        "</properties></object>"
    )
    members = {"solid": True, "wet": False, "body": {"mass": 2.0}}
    properties = [
        {"name": "physics", "type": "class", "value": members},
        {"name": "marks", "type": "list", "value": [{"type": "string", "value": "red"}]},
    ]
    layer = {
        "type": "objectgroup",
        "objects": [{"width": 4, "height": 4, "properties": properties}],
    }
    header = {"width": 2, "height": 2, "tilewidth": 8, "tileheight": 8}
    (tmp_path / "a.tmj").write_text(json.dumps(header | {"layers": [layer]}))
    for path in (write_tmx(tmp_path / "a.tmx", object_layer(item)), tmp_path / "a.tmj"):
        assert blocked_of(path, solid=name).bounds == (0, 0, 4, 4)
        with pytest.raises(InputError, match=r"'physics\.solid'"):
            NavMesh.load(path, solid="physics.wet")


@pytest.mark.parametrize(
    "tileset",
    [
        'tilecount="6">',
        'margin="1" spacing="2"><image source="t.png" width="54" height="36"/>',
        'tilecount="1"><tile id="5"/>',
    ],
)
def test_a_tile_number_must_be_in_a_tileset_but_need_not_be_used(tmp_path, tileset):
    tileset = f'<tileset firstgid="1" tilewidth="16" tileheight="16" {tileset}</tileset>'
    path = write_tmx(tmp_path / "a.tmx", tile_layer([[1]]), tileset)
    assert blocked_of(path, solid=[1, 6]).area == 256
    for solid in (0, 7, 999, "Walls/7"):
        with pytest.raises(InputError, match=r"'Walls'.*tile numbers: 1 to 6"):
            NavMesh.load(path, solid=solid)


def test_whole_tiles_need_no_tileset_file(tmp_path):
    body = tile_layer([[1, 2]]) + object_layer('<object name="door"/>', "Things")
    path = write_tmx(tmp_path / "a.tmx", body, '<tileset firstgid="1" source="../art/t.tsx"/>')
    assert 320**2 - NavMesh.load(path, solid="Walls", tile_shapes=False).area == 512
    assert 320**2 - NavMesh.load(path, solid=2, tile_shapes=False).area == 256
    assert NavMesh.load(path, walkable="Walls").area == 512
    with pytest.raises(InputError, match=r"t\.tsx.*'Walls', 'Things'.*'door'"):
        NavMesh.load(path, solid="walls", tile_shapes=False)
    with pytest.raises(OSError, match=r"t\.tsx"):
        NavMesh.load(path, solid="Walls")


def test_a_map_saved_as_xml(tmp_path):
    path = write_tmx(tmp_path / "a.XML", tile_layer([[0, 1]]))
    assert blocked_of(path, solid="Walls").bounds == (16, 0, 32, 16)


def write_world(folder, **content):
    (folder / "a.world").write_text(json.dumps({"type": "world"} | content))
    return folder / "a.world"


@pytest.mark.parametrize("y", [-16, 5])
def test_a_world_puts_its_maps_side_by_side(tmp_path, y):
    (tmp_path / "east").mkdir()
    (tmp_path / "east" / "t.tsx").write_text(DESCRIBED_TILES)
    rock = object_layer('<object x="20" y="2" width="4" height="4"/>', "Rocks")
    write_tmx(tmp_path / "a.tmx", tile_layer([[1, 0], [0, 0]]), width=2, height=2)
    tileset = '<tileset firstgid="1" source="t.tsx"/>'
    write_tmx(tmp_path / "east/b.tmx", tile_layer([[4, 0]]) + rock, tileset, width=2, height=2)
    maps = [{"fileName": "a.tmx", "x": 0, "y": 0}, {"fileName": "east/b.tmx", "x": 32, "y": y}]
    path = write_world(tmp_path, maps=maps)
    assert_same(ground_of(path, solid=()), box(0, 0, 32, 32) | box(32, y, 64, y + 32))
    walls = box(0, 0, 16, 16) | box(32, y, 40, y + 4) | box(52, y + 2, 56, y + 6)
    assert_same(blocked_of(path, solid=["Walls", "Rocks"]), walls)
    assert NavMesh.load(path, solid="Walls").reachable((2, 30), (60, y + 9), radius=1)
    with pytest.raises(InputError, match=r"'Walls', 'Rocks'.*'rock'"):
        NavMesh.load(path, solid="Roofs")


def test_a_world_finds_maps_by_a_pattern(tmp_path):
    for name in ("m_0_0.tmx", "m_-1_0.tmx", "m_0_01.tmx"):
        write_tmx(tmp_path / name, tile_layer([[0, 0], [0, 1]]), width=2, height=2)
    (tmp_path / "m_5_5.png").write_text("a preview")
    pattern = {"regexp": r"m_(-?\d+)_0*(\d+)", "multiplierX": 32, "multiplierY": 32, "offsetY": 16}
    grid = Grid.load(write_world(tmp_path, patterns=[pattern]), solid="Walls")
    assert grid.origin == (-32, 16)
    assert np.array_equal(grid.walkable, [[1, 1, 1, 1], [1, 0, 1, 0], [0, 0, 1, 1], [0, 0, 1, 0]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({}, "no maps"),
        ({"maps": [{"fileName": "gone.tmx"}]}, r"gone\.tmx"),
        ({"maps": [{"fileName": "a.world"}]}, "damaged"),
        ({"patterns": [{"regexp": r"(\d+)"}]}, "two numbers"),
        ({"patterns": [{"regexp": "(("}]}, "not a regular expression"),
        ({"patterns": [{"regexp": "(.*)*(.*)*!"}]}, "too intricate"),
    ],
)
def test_bad_world_names_its_cause(tmp_path, content, cause):
    with pytest.raises(NavkitError, match=cause):
        NavMesh.load(write_world(tmp_path, **content), solid=())


def test_cost_layers(tmp_path):
    body = tile_layer([[0, 1, 0]], "Mud") + tile_layer([[0, 0, 0]], "Ice")
    path = write_tmx(tmp_path / "a.tmx", body, width=3, height=1)
    mesh = NavMesh.load(path, solid=(), costs={"Mud": 3, "Ice": 2})
    assert mesh.find_path((0, 8), (48, 8)).cost == pytest.approx(80, rel=1e-4)
    assert mesh.find_path((0, 8), (48, 8), costs={"Mud": 1}).cost == pytest.approx(48)


@pytest.mark.parametrize("solid", [None, "walls", "", ["Walls", "Roof"]])
def test_wrong_or_missing_solid_lists_the_layers(tmp_path, solid):
    path = write_tmx(tmp_path / "a.tmx", tile_layer([[1]]) + object_layer("", "Things"))
    with pytest.raises(InputError, match="Its layers: 'Walls', 'Things'"):
        NavMesh.load(path, solid=solid)


@pytest.mark.parametrize("compression", ["zlib", "gzip", "zstd"])
@pytest.mark.parametrize(("side", "cause"), [(20, "too many tiles"), (10**5, "limit")])
def test_layer_is_not_unpacked_past_its_size(tmp_path, compression, side, cause):
    path = write_tmx(tmp_path / "a.tmx", packed_layer(bytes(1 << 24), compression, side, side))
    tracemalloc.start()
    with pytest.raises(FormatError, match=cause):
        NavMesh.load(path, solid="Walls")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 22


@pytest.mark.parametrize(
    ("body", "header", "cause"),
    [
        (tile_layer([[1]]), {"width": 10**9}, "limit"),
        (tile_layer([[1]]), {"tilewidth": 0}, "0 by 16"),
        (tile_layer([[1]]), {"orientation": "round"}, "'round'"),
        (tile_layer([[1]], width=2), {}, "layer 'Walls': it has 1 tiles for 2 by 1"),
        (packed_layer(b"", "zlib", 8000, 8000) * 9, {}, "limit"),
        (object_layer('<object x="nan" width="3" height="3"/>'), {}, "finite"),
        (object_layer('<object width="3" height="3" rotation="inf"/>'), {}, "finite"),
        ('<group name="Walls">' * 5000 + "</group>" * 5000, {}, "nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_map_names_its_cause(tmp_path, body, header, cause):
    with pytest.raises(FormatError, match=cause):
        NavMesh.load(write_tmx(tmp_path / "a.tmx", body, **header), solid="Walls")


def test_missing_extra_names_its_command(tmp_path, monkeypatch):
    path = write_tmx(tmp_path / "a.tmx", packed_layer(bytes(4), "zstd", 1, 1))
    monkeypatch.setitem(sys.modules, "zstandard", None)
    with pytest.raises(ImportError, match=r'pip install "navkit\[zstd\]"'):
        NavMesh.load(path, solid="Walls")


@pytest.mark.parametrize(
    "encoding", ["csv", "base64", "base64_gzip", "base64_zlib", "base64_zstandard"]
)
def test_encodings_give_the_tiles_that_pytiled_parser_reads(data, encoding):
    folder = data / "tiled" / "rs-tiled"
    expected = np.equal(pytiled_parser.parse_map(folder / "tiled_csv.tmx").layers[0].data, 0)
    level = read_level(folder / f"tiled_{encoding}.tmx", solid="Tile Layer 1")
    assert np.array_equal(level.ground.walkable, expected)


def test_twins_give_the_same_map(data):
    twins = [path for path in data.rglob("*.tmx") if path.with_suffix(".json").exists()]
    assert len(twins) == 8
    for path in twins:
        for name in read_choices(path)["layers"]:
            one, other = (ground_of(p, walkable=name) for p in (path, path.with_suffix(".json")))
            assert (one ^ other).area < 1e-4 * one.area  # XML keeps six digits


def test_real_games(data):
    office = NavMesh.load(data / "tiled/workadventure/office.tmj", solid="collisions")
    assert office.area == (31 * 21 - 285) * 32**2
    for name in ("map.tmx", "map.json"):
        path = data / "tiled/phaser-navmesh" / name
        assert ground_of(path, solid="collides").equals(ground_of(path, solid="walls"))
    mountain = NavMesh.load(data / "tiled/tuxemon/maps/buddha_mountain.tmx", solid="Collisions")
    assert mountain.raycast((600, 600), (616, 600)).point == pytest.approx((608, 600))
