"""Navigation for Python games: navmeshes, shortest paths and crowds inside a frame budget."""

__version__ = "0.1.0"

try:
    from navkit._kernels import Path
except ModuleNotFoundError as error:
    if error.name != "navkit._kernels":
        raise
    raise ImportError(
        "navkit's compiled kernels are missing. In a checkout, run `pip install .` or `make build`."
    ) from error

from navkit.errors import FormatError, InputError, NavkitError
from navkit.geometry.shapes import circle, rect
from navkit.navmesh.mesh import NavMesh
from navkit.space.map import Map
from navkit.space.results import Hit, Paths
from navkit.space.status import PathStatus

__all__ = [
    "FormatError",
    "Hit",
    "InputError",
    "Map",
    "NavMesh",
    "NavkitError",
    "Path",
    "PathStatus",
    "Paths",
    "circle",
    "rect",
]
