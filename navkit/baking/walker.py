"""The options of a bake, and the lengths that follow from them."""

from typing import Any, NamedTuple

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, Number
from navkit.geometry.scalars import as_number
from navkit.geometry.soup.floors import as_max_slope, gradient_limit

RESOLUTIONS_PER_HEIGHT = 8  # the default resolution, and the widest crack, are this share of a body
SNAPS_PER_RESOLUTION = 256
MAX_RESOLUTIONS_ACROSS = 200_000  # beyond this a snap nears the mesh's own tolerance
MAX_RESOLUTIONS_FROM_ORIGIN = 1_000_000_000


class Walker(NamedTuple):
    """What a bake's bodies can walk on, and how exactly that is worked out."""

    height: float
    max_step: float
    max_slope: float  # degrees
    resolution: float
    widest_crack: float
    snap: float
    minds_solids: bool = True  # if not, ground inside a closed shape is kept

    @classmethod
    def asked(
        cls, agent_height: Number, max_step: Number, max_slope: Number, resolution: Number | None
    ) -> "Walker":
        """The arguments of `NavMesh.bake`, checked."""
        height, step = as_number(agent_height, "agent_height"), as_number(max_step, "max_step")
        if height == 0:
            raise InputError("agent_height must be above zero")
        if step >= height:
            raise InputError(f"max_step must be under agent_height, {height:g}, not {step:g}")
        if resolution is None:
            resolution = height / RESOLUTIONS_PER_HEIGHT
        if as_number(resolution, "resolution") == 0:
            raise InputError("resolution must be above zero")
        detail = float(resolution)
        crack = min(detail, height / RESOLUTIONS_PER_HEIGHT)
        snap = min(detail, height / 2) / SNAPS_PER_RESOLUTION
        return cls(height, step, as_max_slope(max_slope), detail, crack, snap)

    def limits(self, rounding: float) -> Any:
        """A `Limits`, in the form in which plain Python passes a struct."""
        return {
            "height": self.height - self.snap,
            "step": self.max_step + self.snap,
            "gradient": gradient_limit(self.max_slope),
            "detail": self.resolution,
            "gap": self.widest_crack,
            "snap": self.snap,
            "rounding": rounding,
        }

    def check_size(self, low: FloatArray, high: FloatArray) -> None:
        """Refuse scenery between these corners if it is too large for the resolution."""
        unit, size = self.snap * SNAPS_PER_RESOLUTION, float((high - low).max())
        if size > MAX_RESOLUTIONS_ACROSS * unit:
            least = size / MAX_RESOLUTIONS_ACROSS
            raise InputError(
                f"the scenery is {size:g} across, which is too large for a resolution of {unit:g}; "
                f"leave out its sky or backdrop, or raise resolution to {least:.3g}"
                + " and agent_height to twice that"
                * (2 * least > self.height)
            )
        if max(-low.min(), high.max()) > MAX_RESOLUTIONS_FROM_ORIGIN * unit:
            raise InputError(
                f"the scenery is too far from the origin for a resolution of {unit:g}; "
                "move it nearer, or raise resolution"
            )
