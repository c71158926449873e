"""D* Lite on a grid whose cells change."""

from navkit.grid.search.dstar import GridReplannerCore
from navkit.map.query.path import Path
from navkit.search.replanner import Replanner


class GridReplanner(GridReplannerCore, Replanner[Path]):
    """From `Grid.replanner`. It hears of every edit by itself."""
