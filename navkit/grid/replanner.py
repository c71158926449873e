"""D* Lite on a grid whose cells change."""

from navkit._kernels import Path, RepairHandle
from navkit.search.replanner import Replanner


class GridReplanner(RepairHandle, Replanner[Path]):
    """From `Grid.replanner`. It hears of every edit by itself."""
