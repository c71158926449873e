"""Random maps in every orientation, against the pictures that Tiled itself draws of them.

Each tile's picture is its collision shape, so what Tiled paints is what must block.
"""

import os
import shutil
import subprocess

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw

from tests.formats.maps import blocked_of, ground_of, object_layer, tile_layer, write_tmx

WEDGE = [(4, 4), (44, 8), (24, 24), (10, 60)]
VIEWS = {
    "orthogonal": {},
    "isometric": {"orientation": "isometric"},
    **{
        f"{kind} {axis} {index}": {
            "orientation": kind,
            "staggeraxis": axis,
            "staggerindex": index,
            "hexsidelength": 20,
        }
        for kind in ("staggered", "hexagonal")
        for axis in "xy"
        for index in ("odd", "even")
    },
}


@pytest.fixture(scope="module")
def rasterizer():
    if not shutil.which("tmxrasterizer") and not os.environ.get("CI"):
        pytest.skip("needs tmxrasterizer, which comes with Tiled")
    return "tmxrasterizer"


def wedge_tileset(folder, alignment):
    picture = Image.new("RGBA", (48 * 8, 64 * 8))
    ImageDraw.Draw(picture).polygon([(8 * x, 8 * y) for x, y in WEDGE], fill="red")
    picture.reduce(8).save(folder / "wedge.png")
    points = " ".join(f"{x},{y}" for x, y in WEDGE)
    return (
        f'<tileset firstgid="1" name="t" tilewidth="48" tileheight="64" tilecount="1" columns="1" '
        f'objectalignment="{alignment}"><tileoffset x="5" y="-3"/>'
        '<image source="wedge.png" width="48" height="64"/><tile id="0"><objectgroup>'
        f'<object x="0" y="0"><polygon points="{points}"/></object></objectgroup></tile></tileset>'
    )


@pytest.mark.parametrize("view", VIEWS)
def test_what_tiled_paints_is_what_blocks(rasterizer, tmp_path, view):
    random = np.random.default_rng(list(VIEWS).index(view))
    flips = random.integers(0, 16, (12, 12)) << 28
    tiles = (1 + flips) * (random.random((12, 12)) < 0.25)
    objects = "".join(
        f'<object gid="{1 + (int(random.integers(4)) << 30)}" x="{x}" y="{y}" width="{width}" '
        f'height="{height}" rotation="{random.uniform(-180, 180)}"/>'
        for x, y, width, height in random.uniform((99, 99, 30, 30), (300, 300, 90, 90), (5, 4))
    )
    # Offsets that cancel, because Tiled would widen the picture for others.
    layers = tile_layer(tiles, "tiles", offsetx=-9) + object_layer(objects, "objects", offsetx=-9)
    path = write_tmx(
        tmp_path / "a.tmx",
        f'<group name="Walls" offsetx="9">{layers}</group>',
        wedge_tileset(
            tmp_path, random.choice(["unspecified", "unspecified", "center", "topright"])
        ),
        **{"width": 12, "height": 12, "tilewidth": 64, "tileheight": 40} | VIEWS[view],
    )
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    subprocess.run([rasterizer, path, tmp_path / "a.png"], env=environment, check=True)
    with Image.open(tmp_path / "a.png") as picture:
        is_painted = np.asarray(picture.getchannel("A")) > 127

    whole, blocked = ground_of(path, solid=()), blocked_of(path, solid="Walls")
    assert whole.bounds == (0, 0, *is_painted.shape[::-1])
    y, x = np.indices(is_painted.shape) + 0.5
    assert is_painted[shapely.contains_xy(blocked.buffer(-1), x, y)].all()
    assert not is_painted[shapely.contains_xy((whole - blocked).buffer(-1.5), x, y)].any()
    assert blocked.area > 10_000
