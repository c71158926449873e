"""Loads the compiled extensions, one for each folder that has kernels, the lowest first.

Each takes the place of the modules that it was compiled from, so nothing else imports from here.
They are named one by one because tools that freeze a game look for import statements.
"""

import pathlib

try:
    # isort: off
    import navkit._kernels.shared
    import navkit._kernels.geometry
    import navkit._kernels.scheduler
    import navkit._kernels.search
    import navkit._kernels.map
    import navkit._kernels.vehicles
    import navkit._kernels.baking
    import navkit._kernels.navmesh
    import navkit._kernels.graphs
    import navkit._kernels.turns
    import navkit._kernels.traffic
    import navkit._kernels.grid
    import navkit._kernels.fields
    import navkit._kernels.steering  # noqa: F401
except ModuleNotFoundError as error:
    if not (error.name or "").startswith(__name__):
        raise
    raise ImportError(
        f"Python found navkit's source in {pathlib.Path(__file__).parents[2]}, where it is not "
        "compiled for this Python. That folder hides any copy that `pip install .` has installed. "
        "Start Python in another folder, or compile it in place with `pip install -e .`"
    ) from error
