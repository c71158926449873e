import json

import pytest
import shapely
from shapely import box

from navkit import FormatError, InputError, NavMesh
from navkit.formats.reading import read_level
from tests.formats.maps import assert_same, blocked_of

VALUES = [
    {"value": 2, "identifier": "water", "groupUid": 1},
    {"value": 1, "identifier": "wall", "groupUid": 1},
    {"value": 3, "identifier": None, "groupUid": 0},
]
CRATE = {"__identifier": "Crate", "px": [24, 32], "__pivot": [0.5, 1], "width": 8, "height": 4}


def room(name, x=0, width=32, **grid):
    common = {"__cWid": 2, "__cHei": 2, "__gridSize": 16, "entityInstances": []}
    layers = [
        common
        | {"__identifier": "Ground", "__type": "IntGrid"}
        | (grid or {"intGridCsv": [1, 2, 3, 0]}),
        common | {"__identifier": "Things", "__type": "Entities", "entityInstances": [CRATE]},
    ]
    place = {"worldX": x, "worldY": 0, "pxWid": width, "pxHei": 32}
    return {"identifier": name, "layerInstances": layers} | place


def project(folder, *levels, values=VALUES, **more):
    layer = {"identifier": "Ground", "__type": "IntGrid", "intGridValues": values}
    layer["intGridValuesGroups"] = [{"uid": 1, "identifier": "bad"}]
    content = {"jsonVersion": "1.5.3", "defs": {"layers": [layer]}, "worldLayout": "Free"}
    (folder / "a.ldtk").write_text(json.dumps(content | {"levels": levels} | more))
    return folder / "a.ldtk"


@pytest.mark.parametrize(
    ("solid", "expected"),
    [
        ("Ground", box(0, 0, 32, 32) - box(16, 16, 32, 32)),
        ("wall", box(0, 0, 16, 16)),
        ("Ground/water", box(16, 0, 32, 16)),
        (3, box(0, 16, 16, 32)),
        (["Ground/1", 2], box(0, 0, 32, 16)),
        ("bad", box(0, 0, 32, 16)),
        ("Things", box(20, 28, 28, 32)),
        ("Crate", box(20, 28, 28, 32)),
    ],
)
def test_choosing(tmp_path, solid, expected):
    assert_same(blocked_of(project(tmp_path, room("A")), solid=solid), expected)


@pytest.mark.parametrize("solid", [None, "lava", 4, "Things/wall", "/"])
def test_wrong_solid_lists_layers_and_values(tmp_path, solid):
    with pytest.raises(InputError, match=r"'Ground', 'Things'.*'Ground/water'.*'Ground/3'"):
        NavMesh.load(project(tmp_path, room("A")), solid=solid)


@pytest.mark.parametrize(
    ("layout", "corner"),
    [("Free", (70, 0)), ("LinearHorizontal", (32, 0)), ("LinearVertical", (0, 32))],
)
def test_layouts(tmp_path, layout, corner):
    path = project(tmp_path, room("A"), room("B", 70), worldLayout=layout)
    wall = box(0, 0, 16, 16)
    assert_same(
        blocked_of(path, solid="wall"), wall | shapely.transform(wall, lambda p: p + corner)
    )
    assert_same(blocked_of(path, solid="wall", level="B"), wall)


def test_cells_do_not_hang_over_into_the_next_level(tmp_path):
    path = project(tmp_path, room("A", width=20), room("B", 20))
    assert_same(blocked_of(path, solid="water"), box(16, 0, 20, 16) | box(36, 0, 52, 16))


def tagged_project(folder):
    """Tiles 5, 6 and 7 lie in a row in "Decor". The IntGrid's rules put a 5 in its empty cell."""
    level = room("A", width=48, intGridCsv=[1, 0, 0, 0, 0, 0], __cWid=3, __tilesetDefUid=9)
    ground, things = level["layerInstances"]
    ground["autoLayerTiles"] = [{"px": [0, 16], "t": 5}]
    things["entityInstances"] = [
        CRATE | {"fieldInstances": [{"__identifier": "heavy", "__value": True}]},
        CRATE | {"__identifier": "Door", "px": [40, 32], "__tags": ["gate"]},
    ]
    tiles = [{"px": [16 * column, 0], "t": 5 + column} for column in range(3)]
    decor = {"__identifier": "Decor", "__type": "Tiles", "gridTiles": tiles, "autoLayerTiles": []}
    level["layerInstances"].append(ground | decor)
    tileset = {"uid": 9, "__cWid": 4, "__cHei": 3}
    tileset["enumTags"] = [
        {"enumValueId": name, "tileIds": ids}
        for name, ids in {"Solid": [5, 7], "Ice": [], "wall": [6]}.items()
    ]
    tileset["customData"] = [
        {"tileId": 6, "data": "ladder\r\nspeed = 2\nblocks=false"},
        {"tileId": 7, "data": '{"blocks": true}'},
    ]
    entities = [{"identifier": "Crate", "tags": ["prop"]}, {"identifier": "Bat", "tags": ["foe"]}]
    content = json.loads(project(folder, level).read_text())
    content["defs"] |= {"tilesets": [tileset], "entities": entities}
    (folder / "a.ldtk").write_text(json.dumps(content))
    return folder / "a.ldtk"


@pytest.mark.parametrize(
    ("solid", "expected"),
    [
        ("Solid", box(0, 0, 16, 32) | box(32, 0, 48, 16)),
        ("Ground/Solid", box(0, 16, 16, 32)),
        ("ladder", box(16, 0, 32, 16)),
        ("speed=2", box(16, 0, 32, 16)),
        ("blocks", box(32, 0, 48, 16)),
        ("tile=5", box(0, 0, 16, 32)),
        ("Decor/6", box(16, 0, 32, 16)),
        ("wall", box(0, 0, 16, 16)),  # an IntGrid value comes before a tag of the same name
        ("Decor/wall", box(16, 0, 32, 16)),
        ("prop", box(20, 28, 28, 32)),
        ("heavy", box(20, 28, 28, 32)),
        ("Things/gate", box(36, 28, 44, 32)),
        (["Ice", "tile=11", "Bat", "foe"], shapely.Polygon()),  # defined, and not in this level
    ],
    ids=str,
)
def test_tiles_and_entities_go_by_their_tags(tmp_path, solid, expected):
    assert_same(blocked_of(tagged_project(tmp_path), solid=solid), expected)


@pytest.mark.parametrize("solid", ["solid", 5, "tile=12", "Decor/12", "Decor/prop", "Things/5"])
def test_wrong_tag_lists_the_tags(tmp_path, solid):
    with pytest.raises(InputError, match=r"'gate', 'heavy', 'prop'.*'Solid'.*'ladder'.*'tile=11'"):
        NavMesh.load(tagged_project(tmp_path), solid=solid)


def test_public_entities_by_tag_and_tiles_by_id(data):
    path = data / "ldtk" / "Typical_TopDown_example.ldtk"
    by_name = blocked_of(path, solid=["Door", "Button", "SecretWall"])
    assert_same(blocked_of(path, solid="environment"), by_name)
    level = json.loads(path.read_text("utf-8"))["levels"][0]
    (layer,) = (x for x in level["layerInstances"] if x["__identifier"] == "Custom_floor")
    corners = [tile["px"] for tile in layer["gridTiles"] if tile["t"] == 35]
    expected = shapely.union_all([box(x, y, x + 16, y + 16) for x, y in corners])
    assert expected.area > 0
    assert_same(blocked_of(path, solid="Custom_floor/35", level=level["identifier"]), expected)


def test_old_projects_list_cells_and_count_from_zero(tmp_path):
    level = room("A", intGrid=[{"coordId": 2, "v": 1}, {"coordId": 0, "v": 0}])
    path = project(tmp_path, level, values=[{"identifier": "wall"}, {"identifier": "water"}])
    assert_same(blocked_of(path, solid="water"), box(0, 16, 16, 32))


def test_what_needs_a_level_says_so(tmp_path):
    with pytest.raises(InputError, match=r"'A' and 'B' lie over each other.*level="):
        NavMesh.load(project(tmp_path, room("A"), room("B", 8)), solid="wall")
    worlds = [
        {"identifier": f"W{n}", "worldLayout": "Free", "levels": [room(f"L{n}", 64)]}
        for n in (1, 2)
    ]
    path = project(tmp_path, worlds=worlds)
    for level in (None, "W3"):
        with pytest.raises(InputError, match="'W1', 'W2', 'L1', 'L2'"):
            NavMesh.load(path, solid="wall", level=level)
    assert NavMesh.load(path, solid="wall", level="W2").bounds == (64, 0, 96, 32)


def test_claimed_size_is_limited(tmp_path):
    with pytest.raises(FormatError, match="limit"):
        NavMesh.load(project(tmp_path, room("A", width=1 << 40)), solid="wall")
    huge = [room(f"L{n}", n << 30, width=1 << 29) for n in range(50)]
    with pytest.raises(FormatError, match="layers are over the limit"):
        NavMesh.load(project(tmp_path, *huge), solid="wall")


@pytest.mark.parametrize("name", ["Typical_TopDown_example", "Typical_2D_platformer_example"])
def test_public_worlds_cell_by_cell(data, name):
    path = data / "ldtk" / f"{name}.ldtk"
    mesh = NavMesh.load(path, solid="Collisions")
    for level in json.loads(path.read_text("utf-8"))["levels"]:
        (layer,) = (x for x in level["layerInstances"] if x["__identifier"] == "Collisions")
        for index, value in enumerate(layer["intGridCsv"]):
            row, column = divmod(index, layer["__cWid"])
            center = level["worldX"] + 16 * column + 8, level["worldY"] + 16 * row + 8
            assert mesh.contains(center) == (value == 0)


def test_separate_level_files(data):
    path = data / "ldtk" / "SeparateLevelFiles.ldtk"
    world = read_level(path, solid="walls").ground.walkable
    alone = read_level(
        path.with_suffix("") / "World_Level_1.ldtkl", solid="IntGrid"
    ).ground.walkable
    assert (world.shape, (~alone).sum()) == ((15, 45), 20)
    assert (world[:, 15:30] == alone).all()


def test_whole_numbers_may_have_a_decimal_point(tmp_path):
    file = project(tmp_path, room("A"))
    file.write_text(json.dumps(json.loads(file.read_text(), parse_int=float)))
    assert_same(blocked_of(file, solid=3), box(0, 16, 16, 32))
