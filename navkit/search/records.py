"""What a search keeps."""

from navkit.native import Array, Struct, f64, i64

LANDMARK_COUNT = 8


class HeapEntry(Struct):
    key: f64
    node: i64


HeapEntryArray = Array[HeapEntry]
