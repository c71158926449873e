"""Tiled's maps, tilesets and templates, each in the layout of its JSON form."""

import pathlib
from typing import Any
from xml.etree import ElementTree

from navkit.errors import FormatError
from navkit.formats.files import parse_json, read_text

Json = dict[str, Any]

XML_EXTENSIONS = (".tmx", ".tsx", ".tx", ".xml")
LAYER_TYPES = {
    "layer": "tilelayer",
    "objectgroup": "objectgroup",
    "imagelayer": "imagelayer",
    "group": "group",
}


def read_document(path: pathlib.Path, kind: str) -> Json:
    """Numbers from XML are left as text."""
    text = read_text(path)
    if path.suffix.lower() not in XML_EXTENSIONS:
        return dict(parse_json(text))
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise FormatError(f"it is cut off, or not XML: {error}") from None
    if root.tag != kind:
        raise FormatError(f"it holds a <{root.tag}>, not a Tiled {kind}")
    return _restate(root)


def _restate(element: ElementTree.Element) -> Json:
    item: Json = dict(element.attrib)
    for child in element:
        match child.tag:
            case "properties":
                item["properties"] = {p.get("name"): p.get("value", p.text) for p in child}
            case "ellipse" | "capsule" | "point" | "text":
                item[child.tag] = True
            case "polygon" | "polyline":
                pairs = (point.split(",") for point in child.attrib["points"].split())
                item[child.tag] = [{"x": x, "y": y} for x, y in pairs]
            case "image":
                item |= {f"image{key}": value for key, value in child.attrib.items()}
            case "data":
                item |= {"encoding": None, **child.attrib}
                if chunks := child.findall("chunk"):
                    item["chunks"] = [{**chunk.attrib, "data": _data(chunk)} for chunk in chunks]
                else:
                    item["data"] = _data(child)
            case "tileoffset" | "grid":
                item[child.tag] = child.attrib
            case "tileset" | "object" if element.tag == "template":
                item[child.tag] = _restate(child)
            case "objectgroup" if element.tag == "tile":
                item[child.tag] = _restate(child)
            case "tileset" | "object" | "tile":
                item.setdefault(f"{child.tag}s", []).append(_restate(child))
            case tag if tag in LAYER_TYPES:
                item.setdefault("layers", []).append(_restate(child) | {"type": LAYER_TYPES[tag]})
    return item


def _data(element: ElementTree.Element) -> str | list[int]:
    return [int(tile.get("gid", 0)) for tile in element] or (element.text or "").strip()


def point_of(item: Json, x: str = "x", y: str = "y") -> complex:
    return complex(float(item.get(x, 0)), float(item.get(y, 0)))


def properties_of(item: Json) -> Json:
    """JSON has listed them since Tiled 1.2, and mapped them before."""
    properties = item.get("properties") or {}
    if isinstance(properties, dict):
        return properties
    return {entry["name"]: entry.get("value") for entry in properties}
