"""The names under which pickle finds navkit's classes.

A pickle names a class by its module, and modules move. So every public class gives `navkit` as its
module, and a pickle stays readable however the package is arranged.

Releases up to 0.2.0 wrote the real modules' names, and those of some private functions.
`OLD_NAMES` lists them all, and they are made importable so that those pickles still open.
"""

import sys
from collections.abc import Iterable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from operator import methodcaller
from types import ModuleType
from typing import TypeVar

Kind = TypeVar("Kind")

OLD_NAMES = {
    "navkit.errors": "CancelledError FormatError InputError NavkitError",
    "navkit.graphs.estimates": "HeuristicReport",
    "navkit.graphs.graph": "NegativeCycleError",
    "navkit.graphs.patterns": "PatternDatabase",
    "navkit.graphs.route": "Route",
    "navkit.grid.coarse": "CoarseRoute",
    "navkit.grid.grid": "Grid",
    "navkit.navmesh.mesh": "NavMesh",
    "navkit.navmesh.surfaces.mesh": "SurfaceMesh",
    "navkit.saving.saved_world": "_unpickle",
    "navkit.search.stepping": "Visit",
    "navkit.space.editing": "find_part",
    "navkit.space.obstacles": "_handle_in",
    "navkit.space.results": "Hit",
    "navkit.space.saving": "_unpickle",
    "navkit.space.status": "PathStatus",
    "navkit.steering.agents": "Event _agent_in",
    "navkit.steering.groups": "_group_in",
    "navkit.steering.states": "AgentState EventKind",
    "navkit.world": "TickReport World",
}


def give_lasting_names(classes: Iterable[type]) -> None:
    """Called once, with the public classes, when navkit is imported."""
    known: dict[str, object] = {
        "_unpickle": _from_state,
        "_agent_in": lambda world, *ids: world._unpickle_agent(*ids),
        "_group_in": lambda world, *ids: world._unpickle_group(*ids),
        "_handle_in": lambda map, id: map._unpickle_obstacle(id),
        "find_part": lambda map, id: map._unpickle_part(id),
    }
    for kind in classes:
        kind.__module__, known[kind.__name__] = "navkit", kind
    contents = {
        module: {name: known[name] for name in names.split()} for module, names in OLD_NAMES.items()
    }
    for module in contents.keys() & sys.modules.keys():
        vars(sys.modules[module]).update(contents[module])
    sys.meta_path.append(_MovedModules(contents))


class _MovedModules(Loader):
    """Makes a module that no longer exists, and its packages, when an old pickle asks for it."""

    def __init__(self, contents: dict[str, dict[str, object]]) -> None:
        self._contents = contents

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_known = any(f"{module}.".startswith(f"{name}.") for module in self._contents)
        return ModuleSpec(name, self, is_package=True) if is_known else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(self._contents.get(module.__name__, {}))


def _from_state(kind: type[Kind], *state: object) -> Kind:
    made = object.__new__(kind)
    methodcaller("__setstate__", state)(made)
    return made
