"""A map's `prepare` as resumable work."""

import cython

from navkit.native import Bool, Readable, f64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.space.ground import Ground


@kernel
class Precomputation(Task):
    @kernel(gil=True)
    def progress(self) -> f64:
        return 1


@kernel
class PrepareRequest:
    """The map answers as before until it is done."""

    ground: Ground
    task: Precomputation
    progress: Readable[f64]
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
