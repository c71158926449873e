import pytest

from navkit.navmesh.edit.patcher import MeshPatcher
from navkit.navmesh.surface.patcher import StackedPatcher


@pytest.fixture
def rebuilds(monkeypatch):
    """The masons that have built a whole mesh."""
    calls = []
    for kind in (MeshPatcher, StackedPatcher):
        monkeypatch.setattr(
            kind, "rebuild", lambda self, own=kind.rebuild: calls.append(self) or own(self)
        )
    return calls
