"""Which faces of a mesh have changed, for whatever follows it at its own pace."""

from navkit.geometry.arrays import IntList
from navkit.native import i32, i64, kernel

FEWEST_REMEMBERED = 1024


@kernel
class DirtyFaceLog:
    faces: IntList
    forgotten: i64  # how many came before those

    def __init__(self) -> None:
        self.faces = IntList(2)

    @kernel(inline=True)
    def note(self, face: i32, face_count: i32) -> None:
        """It remembers as many as the mesh has faces. Past that, going over all is as quick."""
        kept = face_count + FEWEST_REMEMBERED
        if self.faces.count > 2 * kept:
            dropped = self.faces.count - kept
            for index in range(kept):
                self.faces.items[index] = self.faces.items[dropped + index]
            self.forgotten, self.faces.count = self.forgotten + dropped, kept
        self.faces.push(face)
