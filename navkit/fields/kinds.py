"""Which kind of field a ground takes."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.fields.dijkstra import StepField
    from navkit.fields.field import Field
    from navkit.fields.marching import MarchingField
    from navkit.fields.mesh_field import WORK_PER_FACE, MeshField
    from navkit.fields.records import Gate
    from navkit.geometry.places import as_place
    from navkit.geometry.scalars import as_number, as_vec
    from navkit.grid.ground import GridGround
    from navkit.native import f64
    from navkit.navmesh.ground import MeshGround
    from navkit.space.ground import Tariff

WORK_PER_CELL = cython.declare(f64, 0.5)  # marching takes less than a search's expansion


@cython.ccall
def field_on(tariff: Tariff, radius: f64) -> Field:
    """It has no goals yet. The base class serves where no ground is left."""
    if isinstance(tariff.ground, GridGround):
        return MarchingField(tariff, radius)
    if isinstance(tariff.ground, MeshGround):
        return MeshField(tariff, radius)
    return Field(tariff, radius)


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


@cython.ccall
def field_from(tariff: Tariff, saved: dict[str, Any]) -> Field:
    radius, gate = as_number(saved["radius"], "radius"), saved["gate"]
    by_steps = saved["by_steps"] and isinstance(tariff.ground, GridGround)
    field: Field = StepField(tariff, radius) if by_steps else field_on(tariff, radius)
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


@cython.ccall
def grain_of_fields(tariff: Tariff) -> f64:
    """The size of their cells; 0 if they have none."""
    if isinstance(tariff.ground, GridGround):
        return cython.cast(GridGround, tariff.ground).cells_table.size
    return 0
