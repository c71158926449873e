import pytest

from navkit.navmesh.mason import MeshMason
from navkit.navmesh.surfaces.mason import StackedMason


@pytest.fixture
def rebuilds(monkeypatch):
    """The masons that have built a whole mesh."""
    calls = []
    for kind in (MeshMason, StackedMason):
        monkeypatch.setattr(
            kind, "rebuild", lambda self, own=kind.rebuild: calls.append(self) or own(self)
        )
    return calls
