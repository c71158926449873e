"""The names that an LDtk project gives to its IntGrid values, its tiles and its entities."""

import contextlib

from navkit.errors import FormatError
from navkit.formats.files import Json, parse_json
from navkit.formats.names import tags_of


class Definitions:
    """A project's `defs`. A level file loaded alone has none, so its cells go by number."""

    def __init__(self, defs: Json) -> None:
        self.values = {layer["identifier"]: _value_names(layer) for layer in defs.get("layers", [])}
        """For each layer, the IntGrid values that each name stands for."""
        self.entity_tags: dict[str, list[str]] = {
            entity["identifier"]: entity.get("tags", []) for entity in defs.get("entities", [])
        }
        """For each kind of entity, its tags."""
        self._tilesets = {tileset["uid"]: tileset for tileset in defs.get("tilesets", [])}
        self._tile_tags = {uid: _tile_tags(tileset) for uid, tileset in self._tilesets.items()}

    def values_named(self, layer: Json, name: str) -> list[int]:
        """The values of an IntGrid layer that a name, a group's name or a number stands for."""
        names = self.values.get(layer["__identifier"])
        if not name.isdecimal():
            return (names or {}).get(name, [])
        is_defined = names is None or any(int(name) in numbers for numbers in names.values())
        return [int(name)] if is_defined or int(name) == 0 else []

    def tile_tags(self, layer: Json) -> dict[str, set[int]]:
        """The ids of the tiles that have each tag, in the tileset that a layer draws from."""
        return self._tile_tags.get(layer.get("__tilesetDefUid"), {})

    def tile_count(self, layer: Json) -> int:
        """How many tiles the layer's tileset has, or 0 if that is not known."""
        tileset = self._tilesets.get(layer.get("__tilesetDefUid"), {})
        return int(tileset.get("__cWid", 0)) * int(tileset.get("__cHei", 0))

    def tags_on(self, entity: Json) -> set[str]:
        """What an entity answers to besides its name: its tags and its fields."""
        fields = {f["__identifier"]: f["__value"] for f in entity.get("fieldInstances", [])}
        tags = entity.get("__tags", self.entity_tags.get(entity["__identifier"], []))
        # The members of a point, a tile or a reference are LDtk's own words, not the author's.
        return {*tags, *tags_of({name: _plain(value) for name, value in fields.items()})}


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return True if isinstance(value, dict) else value


def _value_names(layer: Json) -> dict[str, list[int]]:
    """A value with no name goes by its number."""
    groups = {group["uid"]: group["identifier"] for group in layer.get("intGridValuesGroups", [])}
    values = layer["intGridValues"] if layer["__type"] == "IntGrid" else []
    names: dict[str, list[int]] = {}
    for place, value in enumerate(values, 1):
        number = value.get("value", place)
        for name in (value["identifier"] or number, groups.get(value.get("groupUid"))):
            if name:
                names.setdefault(str(name), []).append(number)
    return names


def _tile_tags(tileset: Json) -> dict[str, set[int]]:
    tiles = {tag["enumValueId"]: set(tag["tileIds"]) for tag in tileset.get("enumTags", [])}
    for note in tileset.get("customData", []):
        for tag in _tags_in(note["data"]):
            tiles.setdefault(tag, set()).add(note["tileId"])
    return tiles


def _tags_in(custom_data: str) -> set[str]:
    """It is free text. Games write a JSON object there, or lines of `word` or `name=value`."""
    with contextlib.suppress(FormatError):
        return tags_of(parse_json(custom_data))
    tags = set()
    for line in filter(None, map(str.strip, custom_data.splitlines())):
        name, has_value, value = line.partition("=")
        tags |= tags_of({name.strip(): value.strip()}) if has_value else {line}
    return tags
