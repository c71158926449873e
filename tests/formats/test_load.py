import subprocess
import sys

import numpy as np
import pytest

from navkit import FormatError, InputError, NavkitError, NavMesh
from navkit.formats.reading import read_choices
from tests.formats.samples import CASED_SAMPLES, SAMPLES

WAYS_TO_SAVE = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "no last newline": str.rstrip,
    "tabs": lambda text: text.replace(" ", "\t"),
    "other case": str.swapcase,
}


def load(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return NavMesh.load(folder / name, solid="Mur" if "Mur" in text else None)


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("name", SAMPLES)
def test_ways_to_save(tmp_path, name, way):
    text, area = SAMPLES[name]
    if way != "other case" or name not in CASED_SAMPLES:
        text = WAYS_TO_SAVE[way](text)
    assert load(tmp_path, f"É {name.upper()}", text).area == pytest.approx(area)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_cut_off_file_is_refused(tmp_path, name):
    text = SAMPLES[name][0].rstrip()
    for length in range(len(text)):
        with pytest.raises(FormatError, match=name):
            load(tmp_path, name, text[:length])


def test_map_rows_run_down_y(tmp_path):
    mesh = load(tmp_path, "a.map", "type octile\nheight 2\nwidth 3\nmap\n..@\n.@@\n")
    assert [mesh.contains(p) for p in [(1.5, 0.5), (0.5, 1.5), (1.5, 1.5)]] == [True, True, False]


def test_wkt_takes_several_geometries_and_lines_as_walls(tmp_path):
    text = "POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0))\nLINESTRING (5 0, 5 8)"
    assert load(tmp_path, "a.wkt", text).find_path((4, 1), (6, 1)).length == pytest.approx(
        14.142136
    )


@pytest.mark.parametrize(
    "text",
    [
        "GEOMETRYCOLLECTION ({0}, POINT (1 1), MULTIPOINT (2 2, 3 3), POLYGON EMPTY)",
        "POINT (1 1)\n{0}",
        "POLYGON EMPTY\nmultipolygon z empty\n{0}\nPOINT EMPTY",
        "SRID=3857;{0}",
        "srid=4326;POINT EMPTY\nSRID=4326; {0};\nSRID=4326;POINT(1 1);",
        "{0},\n{0}",
    ],
)
def test_wkt_skips_points_empty_geometries_and_srids(tmp_path, text):
    assert load(tmp_path, "a.wkt", text.format("POLYGON ((0 0, 8 0, 0 5, 0 0))")).area == 20


def test_mesh_edge_that_cannot_be_crossed_is_a_wall(tmp_path):
    text = "mesh 3 4 2  0 0  2 0  2 3  0 3  1 3 1 2 3 {0}2 0 0  1 3 1 3 4 0 {0}1 0"
    assert load(tmp_path, "a.mesh", text.format("")).reachable((1.5, 1), (0.5, 2))
    assert not load(tmp_path, "a.mesh", text.format("-")).reachable((1.5, 1), (0.5, 2))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.map", "type octile\nheight 1\nwidth 2\nmap\n.?\n", "column 1 is '\\?'"),
        ("a.map", "type octile\nheight 1\nwidth 2\nmap\n@@\n", "no cell is walkable"),
        ("a.map", "height 999999999\nwidth 2\nmap\n..\n", "has 1 rows"),
        ("a.mesh", "mesh 1 0 0", "format 1"),
        ("a.mesh", "mesh 3 3 1 0 0 1 0 0 1 1 3 1 2 4 0 0 0", "names vertex 4"),
        ("a.mesh", "mesh 3 3 1 0 0 1 nan 0 1 1 3 1 2 3 0 0 0", "finite"),
        ("a.wkt", "LINESTRING (0 0, 1 1)", "no polygon"),
        ("a.wkt", "POLYGON EMPTY", "no polygon"),
        ("a.wkt", "floor POLYGON ((0 0, 8 0, 0 5, 0 0))", "not WKT"),
        ("a.wkt", "GEOMETRYCOLLECTION (" * 10**5 + ")" * 10**5, "nested"),
        ("a.txt", "", "reads .map"),
        ("a.json", "[1]", "not an object"),
        ("a.json", '{"a": 1}', "not a Tiled map, an LDtk project or GeoJSON"),
        ("a.json", "[" * 10**5, "nested"),
        ("a.json", '{"type": "Blob", "coordinates": [1]}', "'Blob'"),
        ("a.tmx", "<tileset/>", "not a Tiled map"),
        ("a.png", "hello", "not a picture"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_file_names_its_cause(tmp_path, name, text, cause):
    with pytest.raises(FormatError, match=cause):
        load(tmp_path, name, text)


def test_missing_and_utf16_files(tmp_path):
    with pytest.raises(NavkitError, match="Errno 2"):
        NavMesh.load(tmp_path / "a.wkt")
    (tmp_path / "a.wkt").write_text(SAMPLES["level.wkt"][0], encoding="utf-16")
    with pytest.raises(FormatError, match="UTF-8"):
        NavMesh.load(tmp_path / "a.wkt")


@pytest.mark.parametrize(
    ("names", "area"),
    [
        (["meshes/arena.mesh", "meshes/arena-merged.mesh", "grids/arena.map"], 2054),
        (["meshes/aurora-merged.mesh", "grids/Aurora.map"], 493_772),
    ],
)
def test_meshings_of_one_map_agree(data, names, area):
    meshes = [NavMesh.load(data / name) for name in names]
    starts, goals = meshes[0].random_points(200, seed=1).reshape(2, -1, 2)
    lengths = [mesh.find_paths(starts, goals).lengths for mesh in meshes]
    assert [mesh.area for mesh in meshes] == pytest.approx([area] * len(names))
    assert np.allclose(lengths, lengths[0], rtol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"solid": "Walls"},
        {"solid": 1.5},
        {"walkable": "Floor"},
        {"costs": ["Mud"]},
        {"costs": {"Mud": -1}},
        {"level": "A"},
        {"tile_shapes": False},
        {"up": "x"},
        {"up": "z"},
        {"y_up": True},
        {"scale": 0},
        {"scale": "2"},
    ],
    ids=str,
)
def test_option_that_does_not_fit_is_named(tmp_path, options):
    (tmp_path / "a.wkt").write_text(SAMPLES["level.wkt"][0])
    with pytest.raises(InputError, match=next(iter(options))):
        NavMesh.load(tmp_path / "a.wkt", **options)


def test_every_layer_of_every_public_map_loads(data):
    paths = [p for p in data.rglob("*") if p.suffix in (".tmx", ".tmj", ".ldtk", ".ldtkl")]
    paths += data.glob("tiled/**/map*.json")
    assert len(paths) > 50
    for path in paths:
        whole = NavMesh.load(path, solid=()).area
        for layer in read_choices(path)["layers"]:
            assert area_left(path, layer) <= whole * (1 + 1e-9), (path, layer)


def area_left(path, layer):
    try:
        return NavMesh.load(path, solid=layer).area
    except FormatError as error:
        if "is walkable" not in str(error):  # the only true reason: the layer fills the map
            raise
        return 0


def test_import_loads_no_parser_and_no_engine():
    code = "import sys, navkit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True)
    heavy = {"PIL", "xml.etree", "trimesh", "zstandard", "pygame", "arcade", "panda3d", "tqdm"}
    assert "navkit" in loaded.split()
    assert not heavy & set(loaded.split())
