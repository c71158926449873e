"""D* Lite on a grid whose cells change."""

from navkit.grid.repair import RepairHandle
from navkit.search.replanner import Replanner
from navkit.space.path import Path


class GridReplanner(RepairHandle, Replanner[Path]):
    """From `Grid.replanner`. It hears of every edit by itself."""
