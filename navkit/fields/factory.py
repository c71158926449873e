"""Which kind of field a ground takes."""

from typing import Any

import cython

from navkit.fields.field import Field
from navkit.fields.on_grid.dijkstra import DijkstraFlood
from navkit.fields.on_grid.fast_marching import FastMarchingFlood
from navkit.fields.on_mesh.mesh_flood import WORK_PER_FACE, MeshFlood
from navkit.fields.records import Gate
from navkit.geometry.positions import as_position
from navkit.geometry.scalars import as_number, as_vec
from navkit.grid.backend import GridBackend
from navkit.map.backend import QueryFilter
from navkit.native import Bool, f64, kernel
from navkit.navmesh.backend import MeshBackend

WORK_PER_CELL = 0.5  # marching takes less than a search's expansion


@kernel(gil=True)
def flood_class_for(query_filter: QueryFilter, by_steps: Bool) -> Any:
    """The base class serves where no ground is left."""
    if isinstance(query_filter.backend, GridBackend):
        return DijkstraFlood if by_steps else FastMarchingFlood
    return MeshFlood if isinstance(query_filter.backend, MeshBackend) else Field


@kernel(public=True)
def blank_field(query_filter: QueryFilter, radius: f64, by_steps: Bool = False) -> Field:
    """It has no goals yet."""
    return cython.cast(Field, flood_class_for(query_filter, by_steps)(query_filter, radius))


def updated_field(field: Field, query_filter: QueryFilter) -> Field:
    """The field for the map as it is now. That is the same one, unless it takes another kind."""
    if field.is_stale:
        if type(field) is not flood_class_for(query_filter, isinstance(field, DijkstraFlood)):
            progress, field = field.progress, unspread_copy(field, query_filter)
            field.note_progress(progress)
        field.follow(query_filter)
    return field


def unspread_copy(old: Field, query_filter: QueryFilter) -> Field:
    """With the same goals, and not yet spread."""
    return field_from(query_filter, describe_field(old))


def describe_field(field: Field) -> dict[str, Any]:
    start, end = field.gate.start, field.gate.end
    return {
        "radius": field.radius,
        "by_steps": isinstance(field, DijkstraFlood),
        "recipe": field.recipe,
        "gate": ((start.x, start.y), (end.x, end.y)) if field.has_gate else None,
    }


@kernel(public=True)
def field_from(query_filter: QueryFilter, saved: dict[str, Any]) -> Field:
    radius, gate = as_number(saved["radius"], "radius"), saved["gate"]
    field = blank_field(query_filter, radius, bool(saved["by_steps"]))
    if gate is None:
        field.aim(*saved["recipe"])
    else:
        line = Gate(as_vec(gate[0], "a gate"), as_vec(gate[1], "a gate"))
        field.set_gated_goal(
            as_position(saved["recipe"][0][0], "a goal", query_filter.backend.up).point, line
        )
    return field


def estimate_field_work(query_filter: QueryFilter) -> float:
    """About how much a whole field takes."""
    if isinstance(query_filter.backend, GridBackend):
        return WORK_PER_CELL * cython.cast(GridBackend, query_filter.backend).cell_table.count()
    if isinstance(query_filter.backend, MeshBackend):
        return WORK_PER_FACE * cython.cast(MeshBackend, query_filter.backend).mesh.face_count
    return 0


@kernel(public=True)
def field_cell_size(query_filter: QueryFilter) -> f64:
    """The size of their cells; 0 if they have none."""
    if isinstance(query_filter.backend, GridBackend):
        return cython.cast(GridBackend, query_filter.backend).cell_table.size
    return 0
