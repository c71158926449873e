"""The least file of each format, with its walkable area. What blocks is named "Mur"."""

SAMPLES = {
    "level.map": ("type octile\nheight 3\nwidth 4\nmap\n....\n.@T.\nG..S\n", 10),
    "level.wkt": ("POLYGON ((0 0, 4 0, 4 3, 0 3, 0 0),\n (1 1, 3 1, 3 2, 1 2, 1 1))\n", 10),
    "level.obj": ("v 0 0 0\nv 4 0 0\nv 0 0 3 # last\nf 1 2 3\n", 6),
    "two.mesh": (
        "mesh\n2\n4 1\n0 0 2 0 -1\n2 0 2 0 -1\n2 3 2 0 -1\n0 3 2 0 -1\n4 0 1 2 3 -1 -1 -1 -1\n",
        6,
    ),
    "three.mesh": (
        "mesh\n3\n4 2\n0 0\n2 0\n2 3\n0 3 // last\n1 3 1 2 3 -2 0 0\n0 3 1 3 4 0 -1 0\n",
        3,
    ),
}
# Letter case matters inside these.
CASED_SAMPLES = {
    "level.tmx": (
        '<?xml version="1.0" encoding="UTF-8"?>\n<map width="4" height="2" tilewidth="2"\n'
        'tileheight="2"><tileset firstgid="1" tilewidth="2" tileheight="2"/><group name="Mur">\n'
        '<layer width="4" height="2"><data encoding="csv">\n1,0,0,0,\n0,0,0,1\n</data></layer>\n'
        '<objectgroup><object x="2" y="0"><polygon points="0,0 2,0 0,2"/></object></objectgroup>\n'
        "</group></map>\n",
        22,
    ),
    "level.tmj": (
        '{"width": 2, "height": 1, "tilewidth": 2, "tileheight": 3,\n"layers": [{"name": "Mur",\n'
        '"type": "tilelayer", "width": 2, "height": 1, "data": [1, 0]}],\n'
        '"tilesets": [{"firstgid": 1, "tilewidth": 2, "tileheight": 3}]}\n',
        6,
    ),
    "level.ldtkl": (
        '{"identifier": "A", "pxWid": 4, "pxHei": 2, "layerInstances": [\n{"__identifier": "Mur",\n'
        '"__type": "IntGrid", "__cWid": 2, "__cHei": 1, "__gridSize": 2, "intGridCsv": [1, 0],\n'
        '"entityInstances": []}]}\n',
        4,
    ),
    "level.geojson": (
        '{"type": "Polygon",\n"coordinates": [[[0, 0], [4, 0], [0, 3], [0, 0]]]}\n',
        6,
    ),
}
SAMPLES |= CASED_SAMPLES
