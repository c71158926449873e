"""Small level files that between them use every part of every reader. What blocks is "Mur"."""

import base64
import io
import json
import struct
import zlib

import numpy as np
from PIL import ExifTags, Image

from tests.formats.gltf_files import every_feature
from tests.formats.maps import object_layer, tile_layer
from tests.formats.samples import SAMPLES

TILES = np.array([[1, 0, 0, 2], [0, 0, 0, 0], [0, 0x80000002, 0, 0]], "<u4")
PACKED = base64.b64encode(zlib.compress(TILES.tobytes())).decode()
TILESET = (
    '<tileset tilewidth="4" tileheight="4"><tileoffset x="1" y="0"/><tile id="1" type="rock">'
    '<objectgroup><object x="1" y="1" width="2" height="2"><ellipse/></object></objectgroup>'
    '<properties><property name="hard" value="true"/></properties></tile></tileset>'
)
TEMPLATE = (
    '<template><tileset firstgid="1" source="set.tsx"/>'
    '<object gid="2" width="3" height="2"/></template>'
)
OBJECTS = (
    '<object x="5" y="1" width="2" height="1" rotation="30"/>'
    '<object template="box.tx" x="8" y="8"/>'
    '<object x="1" y="6"><polyline points="0,0 3,1 4,0"/></object>'
    '<object x="9" y="2" width="3" height="1"><capsule/></object>'
)
CHUNKS = (
    '<layer name="Mur"><data encoding="base64" compression="zlib">'
    f'<chunk x="-4" y="0" width="4" height="3">{PACKED}</chunk>'
    f'<chunk x="0" y="0" width="4" height="3">{PACKED}</chunk></data></layer>'
)


def tmx(header, layers):
    return (
        f'<map width="4" height="3" tilewidth="4" tileheight="4" {header}>'
        f'<tileset firstgid="1" source="set.tsx"/>{layers}</map>'
    )


def tmj():
    shape = {"x": 1, "y": 1, "polygon": [{"x": 0, "y": 0}, {"x": 2, "y": 0}, {"x": 0, "y": 2}]}
    tiles = {"type": "tilelayer", "width": 4, "height": 3, "data": TILES.ravel().tolist()}
    objects = {"type": "objectgroup", "offsetx": 5, "objects": [shape, {"gid": 2, "x": 1, "y": 9}]}
    tileset = {"firstgid": 1, "tilewidth": 4, "tileheight": 4}
    tileset["tiles"] = [{"id": 1, "objectgroup": {"objects": [shape]}}]
    group = {"type": "group", "properties": [{"name": "Mur", "value": True}]}
    header = {"width": 4, "height": 3, "tilewidth": 4, "tileheight": 4, "tilesets": [tileset]}
    return json.dumps(header | {"layers": [group | {"layers": [tiles, objects]}]})


def ldtk():
    common = {"__identifier": "Mur", "__cWid": 2, "__cHei": 2, "__gridSize": 4}
    common |= {"entityInstances": [], "gridTiles": [], "autoLayerTiles": []}
    crate = {"__identifier": "Crate", "px": [6, 6], "__pivot": [0.5, 1], "width": 1, "height": 2}
    layers = [
        common | {"__type": "IntGrid", "intGridCsv": [1, 0, 0, 0]},
        common | {"__type": "IntGrid", "intGrid": [{"coordId": 0, "v": 0}], "__pxTotalOffsetX": 1},
        common | {"__type": "Tiles", "gridTiles": [{"px": [0, 0]}]},
        common | {"__type": "Entities", "entityInstances": [crate]},
    ]
    room = {"identifier": "A", "worldX": 0, "worldY": 0, "pxWid": 8, "pxHei": 8}
    rooms = [room | {"layerInstances": layers[:1], "worldX": 8}, room | {"layerInstances": layers}]
    values = [{"value": 1, "identifier": "wall"}]
    defs = {"layers": [{"identifier": "Mur", "__type": "IntGrid", "intGridValues": values}]}
    return json.dumps({"jsonVersion": "1", "worldLayout": "Free", "defs": defs, "levels": rooms})


def geojson():
    rings = [[[0, 0], [9, 0], [9, 9], [0, 9], [0, 0]], [[2, 2], [4, 2], [3, 4], [2, 2]]]
    floor = {"type": "MultiPolygon", "coordinates": [rings]}
    fence = {"type": "LineString", "coordinates": [[5, 0, 1], [5, 6, 1]]}
    features = [
        {"type": "Feature", "geometry": {"type": "GeometryCollection", "geometries": [floor]}},
        {"type": "Feature", "geometry": fence, "properties": {"name": "Mur"}},
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def gltf():
    points = np.array([(0, 0, 0), (4, 0, 0), (4, 1, 4), (0, 1, 4)], "<f4").tobytes()
    data = points + np.array([0, 1, 2, 0, 2, 3], "<u2").tobytes()
    uri = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
    views = [{"byteOffset": 0, "byteLength": 48}, {"byteOffset": 48, "byteLength": 12}]
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "children": [1]}, {"mesh": 0, "translation": [1, 3, 0]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5123, "count": 6, "type": "SCALAR"},
        ],
        "bufferViews": [view | {"buffer": 0} for view in views],
        "buffers": [{"byteLength": len(data), "uri": uri}],
    }
    return json.dumps(document)


def glb():
    text = gltf().encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def picture(kind):
    file = io.BytesIO()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.uint8(255) * (TILES == 0)).save(file, kind, exif=exif)
    return file.getvalue()


LAYERS = tile_layer(TILES, "Mur") + object_layer(OBJECTS, "Mur", offsetx=0.5)
HEXAGONS = 'orientation="hexagonal" hexsidelength="2" staggeraxis="x" staggerindex="even"'
WORLD = (
    '{"maps": [{"fileName": "map_1_0.tmx", "x": 0, "y": 0}], "Mur": "is in the maps",'
    '"patterns": [{"regexp": "map_([0-9])_([0-9])", "multiplierX": 16, "multiplierY": 12}]}'
)
TEXTS = {name: text for name, (text, _) in SAMPLES.items()} | {
    "square.tmx": tmx('orientation="orthogonal"', LAYERS),
    "diamond.tmx": tmx('orientation="isometric"', LAYERS),
    "oblique.tmx": tmx('orientation="oblique" skewx="1"', LAYERS),
    "hexagons.tmx": tmx(HEXAGONS, LAYERS),
    "infinite.tmx": tmx('orientation="staggered" infinite="1"', CHUNKS),
    "groups.tmj": tmj(),
    "rooms.ldtk": ldtk(),
    "features.geojson": geojson(),
    "floors.gltf": gltf(),
    "features.gltf": every_feature().as_text(),
    "maps.world": WORLD,
    "floors.obj": "v 0 0 0\nv 6 0 0\nv 6 0 6\nv 0 0 6\nv 2 3 2\nv 5 3 2\nf 1 2 3 4\nf 1 2 -1 5/1\n",
}
LEVELS = {name: text.encode() for name, text in TEXTS.items()} | {
    "floors.glb": glb(),
    "mask.png": picture("PNG"),
    "mask.bmp": picture("BMP"),
    "mask.tga": picture("TGA"),
    "mask.jpg": picture("JPEG"),
    "mask.pgm": picture("PPM"),
}
COMPANIONS = {"set.tsx": TILESET.encode(), "box.tx": TEMPLATE.encode()}
COMPANIONS["map_1_0.tmx"] = LEVELS["square.tmx"]
