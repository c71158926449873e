"""Reads Tiled's maps, tilesets and templates into one form: that of their JSON files.

XML is converted here, so that the rest of the reader is written once.
"""

import pathlib
from xml.etree import ElementTree

import numpy as np

from navkit.errors import FormatError
from navkit.formats.files import Json, parse_json, read_text
from navkit.geometry.arguments import FloatArray

XML_EXTENSIONS = (".tmx", ".tsx", ".tx", ".xml")
LAYER_TYPES = {
    "layer": "tilelayer",
    "objectgroup": "objectgroup",
    "imagelayer": "imagelayer",
    "group": "group",
}


def read_document(path: pathlib.Path, kind: str) -> Json:
    """A file of that kind: "map", "tileset" or "template". Numbers from XML are left as text."""
    text = read_text(path)
    if path.suffix.lower() not in XML_EXTENSIONS:
        return parse_json(text)
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise FormatError(f"it is cut off, or not XML: {error}") from None
    if root.tag != kind:
        raise FormatError(f"it holds a <{root.tag}>, not a Tiled {kind}")
    return _as_json(root)


def _as_json(element: ElementTree.Element) -> Json:
    item: Json = dict(element.attrib)
    for child in element:
        match child.tag:
            case "properties":
                item["properties"] = {entry.get("name"): _xml_value(entry) for entry in child}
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
                item[child.tag] = _as_json(child)
            case "objectgroup" if element.tag == "tile":
                item[child.tag] = _as_json(child)
            case "tileset" | "object" | "tile":
                item.setdefault(f"{child.tag}s", []).append(_as_json(child))
            case tag if tag in LAYER_TYPES:
                item.setdefault("layers", []).append(_as_json(child) | {"type": LAYER_TYPES[tag]})
    return item


def _data(element: ElementTree.Element) -> str | list[int]:
    return [int(tile.get("gid", 0)) for tile in element] or (element.text or "").strip()


def _xml_value(entry: ElementTree.Element) -> object:
    if entry.get("type") == "class":
        return _as_json(entry).get("properties", {})
    if entry.get("type") == "list":
        return [_xml_value(item) for item in entry]
    return entry.get("value", entry.text)


def _json_value(entry: Json) -> object:
    if entry.get("type") == "list":
        return [_json_value(item) for item in entry["value"]]
    return entry.get("value")


def point_of(item: Json, x: str = "x", y: str = "y") -> FloatArray:
    """Two of an item's numbers as an array. One that is missing is 0."""
    return np.array([float(item.get(x, 0)), float(item.get(y, 0))])


def properties_of(item: Json) -> Json:
    """An item's custom properties by name. The value of a class property is a dict of members."""
    properties = item.get("properties") or {}
    if isinstance(properties, dict):  # from XML, or from JSON before Tiled 1.2
        return properties
    return {entry["name"]: _json_value(entry) for entry in properties}
