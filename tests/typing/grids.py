"""Grids and flow fields."""

import numpy as np
from numpy.typing import NDArray

import navkit

grid = navkit.Grid.from_text(["..T", "..."], solid="T", cell_size=32, diagonal=False)
navkit.Grid.from_text(["..."], cell_size="large")  # type: ignore[arg-type]
navkit.Grid.from_text(["..."], diagonals=False)  # type: ignore[call-arg]

grid.walkable[0, 1:] = False
grid.cost[grid.walkable[...]] = 2.5
grid.cost[0, 0] = None  # type: ignore[assignment]

cell: tuple[int, int] = grid.cell_at((40, 10))
center: tuple[float, float] = grid.center_of(cell)
grid.center_of((0.5, 0.5))  # type: ignore[arg-type]

step: tuple[float, float] | None = grid.replanner(center, (0, 0)).next_step
legs: list[navkit.Path] = list(grid.coarse_route(center, (0, 0)))

field = grid.flow_field(center, algorithm="dijkstra")
grid.flow_field(center, algorithm="marching")  # type: ignore[arg-type]
heading: tuple[float, float] = field.inverted(daring=0.1).direction(center)
distances: NDArray[np.float64] = field.cell_distances()
link: navkit.Link | None = field.link(center)
field.distance("home")  # type: ignore[arg-type]

hexes = navkit.HexGrid(["..", ".."], layout="even-q", cell_size=(32, 28))
navkit.HexGrid([".."], layout="axial")  # type: ignore[arg-type]
reach: navkit.MovementRange = hexes.movement_range(cell, 3, blocked={cell}, costs=np.ones((2, 2)))
points_left: float = 3 - reach[cell]
route: navkit.Route = grid.find_route(cell, (0, 0), blocked=[(1, 1)], costs={"mud": 2})
grid.find_route((0.5, 0.5), cell)  # type: ignore[arg-type]
traffic = navkit.TileTraffic(hexes)
cells = traffic.step(traffic.step([cell], [(0, 0)]), [(0, 0)])
