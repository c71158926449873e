"""The triangles of a glTF scene, where a viewer shows them before any animation plays."""

import itertools
import pathlib

import numpy as np

from navkit.errors import FormatError
from navkit.formats.files import Json, blaming
from navkit.formats.gltf.storage import INSTANCING, MAX_POINTS, GltfFile
from navkit.formats.gltf.transforms import IDENTITY, applied, composed, from_matrices, from_parts
from navkit.formats.level import Surface
from navkit.formats.model import Model
from navkit.geometry.arguments import FloatArray, IntArray, as_floats

POINTS_AND_LINES, TRIANGLES, STRIP, FAN = range(4), 4, 5, 6  # a primitive's `mode`
NO_PARENT = -1
# The parts of a transform: the value that changes nothing, and the type of an accessor of them.
TRANSFORM_PARTS = {
    "translation": ((0, 0, 0), "VEC3"),
    "rotation": ((0, 0, 0, 1), "VEC4"),
    "scale": ((1, 1, 1), "VEC3"),
}


class GltfModel(Model):
    """A glTF file: a tree of nodes, each of which may place a mesh once or many times."""

    def __init__(self, path: pathlib.Path, surface: Surface) -> None:
        super().__init__(surface)
        self._file = GltfFile(path)
        self._nodes: list[Json] = self._file.content.get("nodes", [])
        self._parents = self._read_parents()
        self._generations = self._read_generations()
        self._world = self._read_world_transforms()
        self._points_made = 0

    def choices(self) -> dict[str, list[str]]:
        """A node stands for all that is under it, and a mesh for every node that places it."""
        return {
            kind: list(dict.fromkeys(filter(None, map(_name_of, self._file.content.get(kind, [])))))
            for kind in ("nodes", "meshes")
        }

    def triangles(self, names: set[str] | None) -> tuple[FloatArray, IntArray]:
        """glTF always has y up, so for a game with z up the scene is turned."""
        alike: dict[tuple[int, int | None, tuple[float, ...]], list[int]] = {}
        for index in self._chosen_nodes(names):
            node = self._nodes[index]
            defaults = self._file.entry("meshes", node["mesh"]).get("weights", ())
            weights = node.get("weights") or defaults
            alike.setdefault((node["mesh"], node.get("skin"), tuple(weights)), []).append(index)
        pieces = [np.empty((0, 3))]
        for (mesh, skin, weights), nodes in alike.items():
            with blaming(f"mesh {_name_of(self._file.entry('meshes', mesh)) or mesh}"):
                pieces += self._placed_corners(mesh, skin, weights, nodes)
        corners = as_floats(np.concatenate(pieces), "vertices")
        if self._surface.up == "z":
            corners = np.column_stack([corners[:, 0], 0 - corners[:, 2], corners[:, 1]])
        return corners, np.arange(len(corners), dtype=np.intp).reshape(-1, 3)

    def _read_parents(self) -> IntArray:
        parents = np.full(len(self._nodes), NO_PARENT, np.intp)
        for parent, node in enumerate(self._nodes):
            for child in node.get("children", []):
                self._file.entry("nodes", child)
                if parents[child] != NO_PARENT:
                    raise FormatError(f"node {child} has two parents")
                parents[child] = parent
        return parents

    def _read_generations(self) -> list[list[int]]:
        """The nodes at each depth of the tree, from the roots down."""
        generations = [np.flatnonzero(self._parents == NO_PARENT).tolist()]
        while children := [c for n in generations[-1] for c in self._nodes[n].get("children", [])]:
            generations.append(children)
        if sum(map(len, generations)) < len(self._nodes):
            raise FormatError("a node is its own ancestor")
        return generations

    def _read_world_transforms(self) -> FloatArray:
        """For each node, the transform from its own axes to the scene's."""
        parts = (
            np.array([node.get(part, neutral) for node in self._nodes], np.float64).reshape(
                len(self._nodes), len(neutral)
            )
            for part, (neutral, _) in TRANSFORM_PARTS.items()
        )
        transforms = from_parts(*parts)
        matrices = {n: node["matrix"] for n, node in enumerate(self._nodes) if "matrix" in node}
        transforms[list(matrices)] = from_matrices(np.array(list(matrices.values()), np.float64))
        for nodes in self._generations[1:]:
            transforms[nodes] = composed(transforms[self._parents[nodes]], transforms[nodes])
        return transforms

    def _with_descendants(self, nodes: list[int]) -> set[int]:
        found = set(nodes)
        for node in itertools.chain.from_iterable(self._generations):
            if node in found:
                found.update(self._nodes[node].get("children", []))
        return found

    def _chosen_nodes(self, names: set[str] | None) -> list[int]:
        """Those with a mesh. A name is looked for in the default scene, and then in the others."""
        roots = self._generations[0]
        if self._file.content.get("scenes"):
            roots = self._file.entry("scenes", self._file.content.get("scene", 0)).get("nodes", [])
            for root in roots:
                self._file.entry("nodes", root)
        placing = {index for index, node in enumerate(self._nodes) if "mesh" in node}
        shown = self._with_descendants(roots) & placing
        if names is None:
            return sorted(shown)
        meshes = {n: _name_of(self._file.entry("meshes", self._nodes[n]["mesh"])) for n in placing}
        chosen: set[int] = set()
        for name in names:
            named = [index for index, node in enumerate(self._nodes) if _name_of(node) == name]
            found = self._with_descendants(named) & placing
            found |= {node for node, mesh in meshes.items() if mesh == name}
            chosen |= found & shown or found
        return sorted(chosen)

    def _placed_corners(
        self, mesh: int, skin: int | None, weights: tuple[float, ...], nodes: list[int]
    ) -> list[FloatArray]:
        """The corners of a mesh's triangles, three rows each, for every node that places it."""
        # A skinned mesh follows its joints, and not its own node.
        places = IDENTITY[None] if skin is not None else self._instances(nodes)
        pieces = []
        for primitive in self._file.entry("meshes", mesh)["primitives"]:
            mode, attributes = primitive.get("mode", TRIANGLES), primitive["attributes"]
            if mode in POINTS_AND_LINES or "POSITION" not in attributes:
                continue
            positions = self._file.array(attributes["POSITION"], "VEC3")
            if "indices" in primitive:
                order = self._file.indexes(primitive["indices"], "SCALAR", len(positions))[:, 0]
            else:
                order = np.arange(len(positions), dtype=np.intp)
            order = _as_triangles(order, mode)
            self._count(max(len(order), 1) * max(len(places), 1))
            corners = positions[order]
            for weight, target in zip(weights, primitive.get("targets", []), strict=False):
                if weight != 0 and "POSITION" in target:  # a morph target, or shape key
                    self._count(len(order))
                    corners += weight * self._file.array(target["POSITION"], "VEC3")[order]
            if skin is not None:
                corners = self._skinned(corners, order, attributes, self._file.entry("skins", skin))
            pieces.append(applied(places[:, None], corners).reshape(-1, 3))
        return pieces

    def _instances(self, nodes: list[int]) -> FloatArray:
        """A transform for each copy: one for a plain node, and many for an instanced one."""
        places = []
        for index in nodes:
            instancing = self._nodes[index].get("extensions", {}).get(INSTANCING, {})
            accessors = instancing.get("attributes", {})
            given = {
                part: self._file.array(accessors[part.upper()], kind)
                for part, (_, kind) in TRANSFORM_PARTS.items()
                if part.upper() in accessors
            }
            if not given:
                places.append(self._world[index, None])
                continue
            count, *others = {len(values) for values in given.values()}
            if others:
                raise FormatError(f"the instance attributes of node {index} differ in length")
            self._count(count)
            parts = (
                given.get(part, np.full((count, len(neutral)), neutral, np.float64))
                for part, (neutral, _) in TRANSFORM_PARTS.items()
            )
            places.append(composed(self._world[index], from_parts(*parts)))
        return np.concatenate(places)

    def _skinned(
        self, corners: FloatArray, order: IntArray, attributes: Json, skin: Json
    ) -> FloatArray:
        """Each corner as the weighted mean of where its joints take it."""
        for joint in skin["joints"]:
            self._file.entry("nodes", joint)
        joints = self._world[skin["joints"]]
        if "inverseBindMatrices" in skin:
            matrices = self._file.array(skin["inverseBindMatrices"], "MAT4")
            joints = composed(joints, from_matrices(matrices[: len(joints)]))
        posed, group = np.zeros_like(corners), 0
        while group == 0 or f"JOINTS_{group}" in attributes:
            self._count(len(order) + len(joints))
            indexes = self._file.indexes(attributes[f"JOINTS_{group}"], "VEC4", len(joints))[order]
            weights = self._file.array(attributes[f"WEIGHTS_{group}"], "VEC4")[order]
            for slot in range(4):
                posed += weights[:, slot, None] * applied(joints[indexes[:, slot]], corners)
            group += 1
        return posed

    def _count(self, points: int) -> None:
        """Call it before making them: a short file can place a large mesh many times."""
        self._points_made += points
        if self._points_made > MAX_POINTS:
            raise FormatError(f"the scene is over the limit of {MAX_POINTS:,} points")


def _name_of(item: Json) -> str:
    return str(item.get("name") or "")


def _as_triangles(order: IntArray, mode: int) -> IntArray:
    """A primitive's vertex indexes as a plain list, with three for each triangle."""
    if mode == TRIANGLES:
        if len(order) % 3:
            raise FormatError(f"it has {len(order):,} corners, which do not make whole triangles")
        return order
    first = np.arange(max(len(order) - 2, 0), dtype=np.intp)
    if mode == STRIP:  # every other triangle is listed backwards, so that all wind alike
        return order[np.column_stack([first, first + 1 + first % 2, first + 2 - first % 2]).ravel()]
    if mode == FAN:
        return order[np.column_stack([first + 1, first + 2, 0 * first]).ravel()]
    raise FormatError(f"its mode {mode!r} is not one of glTF's")
