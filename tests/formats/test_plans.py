"""GeoJSON and image masks."""

import json
import struct
import warnings
import zlib

import numpy as np
import pytest
import shapely
from PIL import ExifTags, Image, ImageOps

from navkit import FormatError, Grid, InputError, NavMesh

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
    "kind",
    ["1.png", "L.png", "P.gif", "RGB.bmp", "RGBA.png", "I;16.png", "L.pgm", "RGB.ppm", "L.tga"],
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


@pytest.mark.parametrize(("mode", "key"), [("L", 0), ("RGB", (0, 0, 0)), ("P", 0), ("I;16", 0)])
def test_a_colour_key_is_transparent(tmp_path, mode, key):
    greys = IS_LIGHT.astype(np.uint16) * 65535
    image = Image.fromarray(greys if mode == "I;16" else greys.astype(np.uint8))
    image.convert(mode).save(tmp_path / "a.png", transparency=key)
    assert NavMesh.load(tmp_path / "a.png", walkable="transparent").bounds == (1, 1, 3, 2)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_mask_is_the_way_up_that_viewers_show(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(IS_LIGHT.repeat(8, 0).repeat(8, 1)).convert("L").save(
        tmp_path / name, exif=exif
    )
    with Image.open(tmp_path / name) as image:
        shown = np.asarray(ImageOps.exif_transpose(image)) >= 128
    assert np.array_equal(Grid.load(tmp_path / name).walkable, shown)


def test_a_mask_leaves_the_games_warning_filters_alone(tmp_path, monkeypatch):
    """They are looked at in the middle of the load, as another thread would see them."""
    Image.fromarray(IS_LIGHT).save(tmp_path / "a.png")
    filters, convert, seen = list(warnings.filters), Image.Image.convert, []

    def watched(*arguments):
        seen.append(list(warnings.filters))
        return convert(*arguments)

    monkeypatch.setattr(Image.Image, "convert", watched)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 5)  # `Image.open` would warn of these 6
    assert NavMesh.load(tmp_path / "a.png").area == 4
    assert seen == [filters]


@pytest.mark.parametrize(("side", "cause"), [(99, "cut off"), (10**4, "limit"), (10**6, "limit")])
def test_picture_that_claims_more_than_it_holds(tmp_path, side, cause):
    Image.new("L", (2, 2)).save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    struct.pack_into(">II", content, 16, side, side)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(FormatError, match=cause):
        NavMesh.load(tmp_path / "a.png")
