"""Which kind of field a ground takes."""

import cython

if not cython.compiled:
    from navkit.fields.dijkstra import StepField
    from navkit.fields.field import Field
    from navkit.fields.marching import MarchingField
    from navkit.fields.mesh_field import WORK_PER_FACE, MeshField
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
    radius = old.body_radius
    field: Field = (
        StepField(tariff, radius) if isinstance(old, StepField) else field_on(tariff, radius)
    )
    if old.has_gate:
        field.aim_past(old.goals[0], old.gate)
    else:
        field.aim(*old.recipe)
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
