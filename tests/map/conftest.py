import pytest

from navkit.navmesh.edit.patcher import MeshPatcher


@pytest.fixture
def rebuilds(monkeypatch):
    """The patchers that have built a whole mesh."""
    calls, rebuild = [], MeshPatcher.rebuild
    monkeypatch.setattr(MeshPatcher, "rebuild", lambda self: calls.append(self) or rebuild(self))
    return calls
