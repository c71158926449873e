"""Recast's bake through `recast.cpp`. Scenes have y up."""

import ctypes

import numpy as np

from benchmarks.detour import library, pointer

DEMO = {"cell": 0.3, "cell_height": 0.2, "height": 2, "radius": 0.6, "step": 0.9, "slope": 45}
WHOLE, TILED = 0, 32


class RecastScene:
    def __init__(self, vertices, faces, settings):
        self.vertices = np.ascontiguousarray(vertices, np.float32)
        self.faces = np.ascontiguousarray(faces, np.int32)
        self.settings = np.array([settings[name] for name in DEMO], np.float32)
        self.recast = library("recast")
        self.recast.bake.restype = ctypes.c_void_p

    def _bake(self, tile):
        vertices, faces, settings = map(pointer, (self.vertices, self.faces, self.settings))
        mesh = self.recast.bake(
            vertices, len(self.vertices), faces, len(self.faces), settings, tile
        )
        if not mesh:
            raise RuntimeError("Recast built no mesh")
        return ctypes.c_void_p(mesh)

    def bake(self, tile):
        self.recast.free_mesh(self._bake(tile))

    def routes(self, count):
        """The (n, 2, 3) ends of random routes that Detour completes on the whole build."""
        mesh, ends = self._bake(WHOLE), np.empty((count, 2, 3), np.float32)
        found = self.recast.random_routes(mesh, count, pointer(ends))
        self.recast.free_mesh(mesh)
        return ends[:found].astype(float)
