"""The names under which pickle finds navkit's classes.

A pickle names a class by its module, and modules move. So every public class gives `navkit` as its
module, and a pickle stays readable however the package is arranged.

Releases up to 0.2.0 wrote the real modules' names, and those of some private functions.
`OLD_NAMES` lists them all, and they are made importable so that those pickles still open.
"""

import importlib
import sys
from collections.abc import Iterable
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
    for module, names in OLD_NAMES.items():
        vars(_module_or_stand_in(module)).update({name: known[name] for name in names.split()})


def _module_or_stand_in(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        _module_or_stand_in(name.rpartition(".")[0])  # Python imports a module's parent first
        return sys.modules.setdefault(name, ModuleType(name))


def _from_state(kind: type[Kind], *state: object) -> Kind:
    made = object.__new__(kind)
    methodcaller("__setstate__", state)(made)
    return made
