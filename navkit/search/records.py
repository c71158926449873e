"""What a search keeps."""

from navkit.native import Array, Struct, f64, i32, i64

LANDMARK_COUNT = 8
MOST_LABELS = 1024  # of one node


class HeapEntry(Struct):
    key: f64
    node: i64


class Label(Struct):
    cost: f64
    hub: i32
    onward: i32  # the same hub's label at the next node on the way to it; -1 at the hub


LabelArray = Array[Label]
HeapEntryArray = Array[HeapEntry]
