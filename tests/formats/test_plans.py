"""GeoJSON and image masks."""

import json
import struct
import zlib

import numpy as np
import pytest
import shapely
from PIL import Image

from navkit import FormatError, InputError, NavMesh

IS_LIGHT = np.array([[1, 1, 1], [1, 0, 0]], bool)


def feature(geometry, **properties):
    shape = geometry and shapely.geometry.mapping(geometry)
    return {"type": "Feature", "geometry": shape, "properties": properties or None}


def load_json(folder, content, **options):
    (folder / "a.json").write_text(json.dumps(content))
    return NavMesh.load(folder / "a.json", **options)


def test_geojson_collections_holes_and_walls(tmp_path):
    floor = shapely.force_3d(shapely.box(0, 0, 10, 10) - shapely.box(8, 8, 9, 9))
    parts = [
        shapely.MultiPolygon([floor]),
        shapely.LineString([(5, 0), (5, 8)]),
        shapely.Point(1, 1),
    ]
    one = feature(shapely.GeometryCollection(parts))
    for content in (
        one,
        one["geometry"],
        {"type": "FeatureCollection", "features": [one, feature(None)]},
    ):
        mesh = load_json(tmp_path, content)
        assert (mesh.area, mesh.find_path((4, 1), (6, 1)).length) == pytest.approx((99, 14.142136))


def test_geojson_features_go_by_name_or_property(tmp_path):
    features = [
        feature(shapely.box(0, 0, 10, 10), name="Square"),
        feature(shapely.box(1, 1, 3, 3), building="shop"),
        feature(shapely.box(9, 0, 12, 1), building="house"),
    ]
    content = {"type": "FeatureCollection", "features": features}
    choices = [{}, {"solid": "building"}, {"solid": "building=shop"}, {"walkable": "Square"}]
    assert [load_json(tmp_path, content, **c).area for c in choices] == [102, 95, 98, 100]
    with pytest.raises(InputError, match="'Square', 'building'"):
        load_json(tmp_path, content, solid="wall")


@pytest.mark.parametrize(
    "kind", ["1.png", "L.png", "P.gif", "RGB.bmp", "RGBA.png", "I;16.png", "L.pgm"]
)
def test_dark_pixels_block(tmp_path, kind):
    mode, path = kind.split(".")[0], tmp_path / kind.upper()
    if mode == "I;16":
        Image.fromarray(np.where(IS_LIGHT, 60000, 3000).astype(np.uint16)).save(path)
    else:
        Image.fromarray(IS_LIGHT).convert("L").convert(mode).save(path)
    mesh = NavMesh.load(path, scale=10)
    assert (mesh.area, mesh.contains((25, 5)), mesh.contains((25, 15))) == (400, True, False)
    assert NavMesh.load(path, solid="white", y_up=True).bounds == (1, 0, 3, 1)


def test_transparency_is_not_guessed_at(tmp_path):
    pixels = np.zeros((2, 3, 4), np.uint8)
    pixels[~IS_LIGHT, 3] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="'opaque', 'transparent'"):
        NavMesh.load(tmp_path / "a.png")
    assert [NavMesh.load(tmp_path / "a.png", solid=s).area for s in ("opaque", "transparent")] == [
        4,
        2,
    ]


@pytest.mark.parametrize(("side", "cause"), [(99, "cut off"), (10**4, "limit"), (10**6, "limit")])
def test_picture_that_claims_more_than_it_holds(tmp_path, side, cause):
    Image.new("L", (2, 2)).save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    struct.pack_into(">II", content, 16, side, side)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(FormatError, match=cause):
        NavMesh.load(tmp_path / "a.png")
