"""The small levels that many tests share."""

import shapely

import navkit

R = shapely.box
BOX = R(0, 0, 10, 10)
L = [(0, 0), (10, 0), (10, 4), (4, 4), (4, 10), (0, 10)]
FENCE = shapely.LineString([(5, 0), (5, 8)])
GATE = [R(4, 0, 6, 4.5), R(4, 5.5, 6, 10)]


def box_less(*obstacles):
    return navkit.NavMesh.from_polygons(BOX, obstacles)
