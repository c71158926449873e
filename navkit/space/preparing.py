"""A map's `prepare` as resumable work."""

import cython

if not cython.compiled:
    from navkit.native import Bool, f64
    from navkit.scheduler.budget import Budget, Task
    from navkit.space.ground import Ground


@cython.cclass
class Precomputation(Task):
    @cython.cfunc
    def progress(self) -> f64:
        return 1


@cython.final
@cython.cclass
class PrepareRequest:
    """The map answers as before until it is done."""

    ground: Ground
    task: Precomputation
    progress = cython.declare(f64, visibility="readonly")
    is_done: Bool

    def __init__(self, ground: Ground) -> None:
        self.ground = ground

    def run(self, budget: Budget) -> bool:
        if not (self.is_done or self.ground.is_prepared()):
            if self.task is None:
                self.task = self.ground.begin_preparing()
            if not self.task.advance(budget):
                self.progress = self.task.progress()
                return False
            self.ground.end_preparing(self.task)
        self.is_done, self.progress, self.task = True, 1, cython.cast(Precomputation, None)
        return True
