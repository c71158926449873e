"""Which faces of a mesh have changed, for whatever follows it at its own pace."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList
    from navkit.native import i32, i64

FEWEST_REMEMBERED = cython.declare(i32, 1024)


@cython.final
@cython.cclass
class ChangeLog:
    faces: IntList
    forgotten: i64  # how many came before those

    def __init__(self) -> None:
        self.faces = IntList(2)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def note(self, face: i32, face_count: i32) -> cython.void:
        """Once it is longer than the mesh, going over all faces is as quick."""
        if self.faces.count > face_count + FEWEST_REMEMBERED:
            self.forgotten, self.faces.count = self.forgotten + self.faces.count, 0
        self.faces.push(face)
