"""Which kind of field a ground takes."""

from navkit._kernels import Field, Ground, MeshField, Tariff


def blank_field(tariff: Tariff, radius: float) -> Field:
    """The base class serves where no ground is left."""
    return (Field if type(tariff.ground) is Ground else MeshField)(tariff, radius)


def field_like(old: Field, tariff: Tariff) -> Field:
    """With the same goals, and not yet spread."""
    field = blank_field(tariff, old.body_radius)
    field.aim(*old.recipe)
    return field
