"""Making the right kind of field for a map, and remaking one when the map has changed."""

import cython

from navkit.errors import InputError
from navkit.fields.field import Field
from navkit.fields.flood import Flood
from navkit.fields.on_grid.grid_flood import GridFlood
from navkit.fields.on_mesh.mesh_flood import WORK_PER_FACE, MeshFlood
from navkit.fields.records import Gate
from navkit.geometry.positions import as_position
from navkit.geometry.scalars import LARGEST, as_number, as_vec
from navkit.grid.backend import GridBackend
from navkit.map.backend import QueryFilter
from navkit.map.saving.archive import Document
from navkit.native import Bool, f64, kernel
from navkit.navmesh.backend import MeshBackend

WORK_PER_CELL = 0.5  # fast marching takes less time for a cell than a search does for a node


@kernel(gil=True)
def flood_class_for(query_filter: QueryFilter) -> type[Flood]:
    """The kind of flood for a backend. The base class serves where no ground is left."""
    if isinstance(query_filter.backend, GridBackend):
        return GridFlood
    return MeshFlood if isinstance(query_filter.backend, MeshBackend) else Flood


@kernel(public=True)
def blank_field(query_filter: QueryFilter, radius: f64, by_steps: Bool = False) -> Field:
    """Make a field without goals. `by_steps` keeps it to a grid's own moves."""
    kind = flood_class_for(query_filter)
    if kind is GridFlood:
        if by_steps and cython.cast(GridBackend, query_filter.backend).cell_table.is_wide(radius):
            raise InputError("algorithm 'dijkstra' needs a body no wider than a cell; use 'auto'")
        return Field(GridFlood(query_filter, radius, by_steps))
    return Field(kind(query_filter, radius))


def blank_like(field: Field) -> Field:
    """Make another field for the same filter and body, without goals."""
    return blank_field(field.flood.query_filter, field.flood.radius, is_by_steps(field.flood))


@kernel(gil=True)
def is_by_steps(flood: Flood) -> Bool:
    return isinstance(flood, GridFlood) and cython.cast(GridFlood, flood).by_steps


def updated_field(field: Field, query_filter: QueryFilter) -> Field:
    """Make a stale field follow the map. If that now needs another flood, return a new field."""
    if field.is_stale:
        if type(field.flood) is not flood_class_for(query_filter):
            progress, field = field.progress, unspread_copy(field, query_filter)
            field.note_progress(progress)
        field.follow(query_filter)
    return field


def unspread_copy(old: Field, query_filter: QueryFilter) -> Field:
    """Make a field with the same goals, which has not spread yet."""
    return field_from(query_filter, describe_field(old))


def describe_field(field: Field) -> Document:
    """Return what `field_from` needs to make the field again."""
    start, end = field.flood.gate.start, field.flood.gate.end
    return {
        "radius": field.flood.radius,
        "by_steps": is_by_steps(field.flood),
        "recipe": field.recipe,
        "gate": ((start.x, start.y), (end.x, end.y)) if field.flood.has_gate else None,
        "gate_height": field.flood.gate_height,
    }


@kernel(public=True)
def field_from(query_filter: QueryFilter, saved: Document) -> Field:
    radius, gate = as_number(saved["radius"], "radius"), saved["gate"]
    field = blank_field(query_filter, radius, bool(saved["by_steps"]))
    if gate is None:
        field.set_goals(*saved["recipe"])
    else:
        line = Gate(as_vec(gate[0], "a gate"), as_vec(gate[1], "a gate"))
        height = as_number(saved["gate_height"], "a gate's height", -LARGEST)
        goal = as_position(saved["recipe"][0][0], "a goal", query_filter.backend.up)
        field.set_gated_place(goal, line, height)
    return field


def estimate_field_work(query_filter: QueryFilter) -> float:
    """About how much work it takes to spread a field over the whole map."""
    if isinstance(query_filter.backend, GridBackend):
        return WORK_PER_CELL * cython.cast(GridBackend, query_filter.backend).cell_table.count()
    if isinstance(query_filter.backend, MeshBackend):
        return WORK_PER_FACE * cython.cast(MeshBackend, query_filter.backend).mesh.face_count
    return 0


@kernel(public=True)
def field_cell_size(query_filter: QueryFilter) -> f64:
    """The side of the cells that fields lie on under this filter, or 0 if they lie on a mesh."""
    if isinstance(query_filter.backend, GridBackend):
        return cython.cast(GridBackend, query_filter.backend).cell_table.size
    return 0
