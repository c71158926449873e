"""Lists the faces that edits have changed, for readers that catch up at their own pace."""

from navkit.geometry.arrays import IntList
from navkit.native import i32, i64, kernel

MIN_LOG_LENGTH = 1024


@kernel
class DirtyFaceLog:
    """The latest changed faces, oldest first.

    A reader remembers how many entries it has seen. If that is less than `forgotten`, it must treat
    every face as changed.
    """

    faces: IntList
    forgotten: i64  # how many older entries have been dropped

    def __init__(self) -> None:
        self.faces = IntList(2)

    @kernel(inline=True)
    def note(self, face: i32, face_count: i32) -> None:
        """Add a face. The log keeps as many as the mesh has: past that, a full pass is as quick."""
        kept = face_count + MIN_LOG_LENGTH
        if self.faces.count > 2 * kept:
            dropped = self.faces.count - kept
            for index in range(kept):
                self.faces.items[index] = self.faces.items[dropped + index]
            self.forgotten, self.faces.count = self.forgotten + dropped, kept
        self.faces.push(face)

    @kernel(inline=True)
    def total(self) -> i64:
        """How many entries it has ever had."""
        return self.forgotten + self.faces.count

    @kernel
    def forget_all(self) -> None:
        """Make every reader treat every face as changed."""
        self.forgotten += self.faces.count + 1
        self.faces.count = 0
