"""Which kind of field a ground takes."""

from typing import Any

import cython

from navkit.fields.dijkstra import StepField
from navkit.fields.field import Field
from navkit.fields.marching import MarchingField
from navkit.fields.mesh_field import WORK_PER_FACE, MeshField
from navkit.fields.records import Gate
from navkit.geometry.places import as_place
from navkit.geometry.scalars import as_number, as_vec
from navkit.grid.ground import GridGround
from navkit.native import Bool, f64, kernel
from navkit.navmesh.ground import MeshGround
from navkit.space.ground import Tariff

WORK_PER_CELL = 0.5  # marching takes less than a search's expansion


@kernel(gil=True)
def kind_for(tariff: Tariff, by_steps: Bool) -> Any:
    """The base class serves where no ground is left."""
    if isinstance(tariff.ground, GridGround):
        return StepField if by_steps else MarchingField
    return MeshField if isinstance(tariff.ground, MeshGround) else Field


@kernel(public=True)
def field_on(tariff: Tariff, radius: f64, by_steps: Bool = False) -> Field:
    """It has no goals yet."""
    return cython.cast(Field, kind_for(tariff, by_steps)(tariff, radius))


def followed(field: Field, tariff: Tariff) -> Field:
    """The field for the map as it is now. That is the same one, unless it takes another kind."""
    if field.is_stale:
        if type(field) is not kind_for(tariff, isinstance(field, StepField)):
            progress, field = field.progress, field_like(field, tariff)
            field.note_progress(progress)
        field.follow(tariff)
    return field


def field_like(old: Field, tariff: Tariff) -> Field:
    """With the same goals, and not yet spread."""
    return field_from(tariff, describe_field(old))


def describe_field(field: Field) -> dict[str, Any]:
    start, end = field.gate.start, field.gate.end
    return {
        "radius": field.radius,
        "by_steps": isinstance(field, StepField),
        "recipe": field.recipe,
        "gate": ((start.x, start.y), (end.x, end.y)) if field.has_gate else None,
    }


@kernel(public=True)
def field_from(tariff: Tariff, saved: dict[str, Any]) -> Field:
    radius, gate = as_number(saved["radius"], "radius"), saved["gate"]
    field = field_on(tariff, radius, bool(saved["by_steps"]))
    if gate is None:
        field.aim(*saved["recipe"])
    else:
        line = Gate(as_vec(gate[0], "a gate"), as_vec(gate[1], "a gate"))
        field.aim_past(as_place(saved["recipe"][0][0], "a goal", tariff.ground.up).point, line)
    return field


def work_of_field(tariff: Tariff) -> float:
    """About how much a whole field takes."""
    if isinstance(tariff.ground, GridGround):
        return WORK_PER_CELL * cython.cast(GridGround, tariff.ground).cells_table.count()
    if isinstance(tariff.ground, MeshGround):
        return WORK_PER_FACE * cython.cast(MeshGround, tariff.ground).mesh.face_count
    return 0


@kernel(public=True)
def grain_of_fields(tariff: Tariff) -> f64:
    """The size of their cells; 0 if they have none."""
    if isinstance(tariff.ground, GridGround):
        return cython.cast(GridGround, tariff.ground).cells_table.size
    return 0
