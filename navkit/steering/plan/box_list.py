"""The boxes round some edits of the map, and what they touch."""

from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import extent_distance, extent_including, extents_overlap
from navkit.geometry.records import Extent, Vec
from navkit.map.edit.edit_bounds import BoundsArray
from navkit.map.query.path import Path, is_open_within
from navkit.map.query.wall_query import WallQuery
from navkit.native import Bool, f64, i32, kernel, reserve


@kernel
class BoxList:
    items: BoundsArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("Extent", 4)

    @kernel
    def push(self, box: Extent) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = box
        self.count += 1

    @kernel
    def overlaps(self, extent: Extent) -> Bool:
        for index in range(self.count):  # noqa: SIM110
            if extents_overlap(self.items[index], extent):
                return True
        return False

    @kernel
    def box_round_touched(self, center: Vec, radius: f64) -> Extent:
        """The box round a disc's centre and those boxes that the disc touches."""
        whole = Extent(center, center)
        for index in range(self.count):
            box = self.items[index]
            if extent_distance(box, center) <= radius:
                whole = extent_including(extent_including(whole, box.low), box.high)
        return whole

    @kernel(gil=True)
    def cuts(self, path: Path, wall_query: WallQuery, first: i32, start: Vec) -> Bool:
        """Whether the path is blocked in a box after `start`, a point on the leg from `first`."""
        for index in range(self.count):
            if not is_open_within(path, wall_query, self.items[index], first, start):
                return True
        return False
