"""What the 3D formats share: from the objects that `walkable` names to a `Level`."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from navkit.errors import FormatError
from navkit.formats.level import Level, Name, Surface
from navkit.formats.names import ChoiceError, NamedParts
from navkit.geometry.arguments import FloatArray, IntArray


class Model(NamedParts):
    """An opened 3D file: OBJ or glTF."""

    def __init__(self, surface: Surface) -> None:
        """`surface` has the caller's `up`, `max_slope` and `headroom`, and no faces yet."""
        self._surface = surface

    @abstractmethod
    def triangles(self, names: set[str] | None) -> tuple[FloatArray, IntArray]:
        """The (n, 3) vertices and (m, 3) triangles of the named parts, or of the whole file."""

    def level(
        self,
        solid: Sequence[Name] | None,
        walkable: Sequence[Name] | None,
        costs: Mapping[Name, float],
    ) -> Level:
        """Only `walkable` applies: a navmesh says where the ground is, and all else blocks."""
        if solid or costs:
            raise ChoiceError(
                f"{'solid' if solid else 'costs'} is for 2D levels; "
                f"in a 3D file, name the ground with walkable=. {self.menu()}"
            )
        known = {name for names in self.choices().values() for name in names}
        for name in walkable or ():
            if str(name) not in known:
                raise self.wrong_name("walkable", name)
        vertices, triangles = self.triangles(None if walkable is None else set(map(str, walkable)))
        if len(triangles) == 0:
            raise FormatError(f"{'it' if walkable is None else 'what walkable names'} has no faces")
        return Level(self._surface.filled(vertices, triangles))
