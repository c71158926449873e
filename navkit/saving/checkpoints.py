"""Taking a world's state in memory, and putting it back."""

from navkit.map.saving.state import Captured, Found
from navkit.saving.world_parts import WorldParts
from navkit.saving.world_state import WORLD


class Checkpoint:
    """A moment in a game, from `World.checkpoint`. Give it to `World.rollback` to return there.

    It can be used any number of times, but only with its own world, and cannot be saved. While
    the game holds one, the map keeps a few kilobytes for each later edit.
    """

    __slots__ = ("_found", "_map_mark", "_state", "_world")

    def __init__(self, world: WorldParts) -> None:
        world.finish_checks()
        self._world, self._map_mark = world, world.map._editor.mark()
        self._state, self._found = WORLD.capture_with_shared(world)

    def _roll_back(self) -> None:
        """If this fails half way, it is finished before the map is next read."""
        editor = self._world.map._editor
        editor.repair()
        editor.journal.insist(self._restore)

    def _restore(self) -> None:
        world = self._world
        world.map._editor.return_to(self._map_mark)
        for job in world.scheduler.unfinished():
            if job not in self._found:
                job.cancel()
        restore_world(world, self._state, self._found)


def restore_world(world: WorldParts, state: Captured, found: Found) -> None:
    """The map must be as it was when the state was captured."""
    with world.map._editor.working():
        WORLD.restore_with_shared(world, state, found)
