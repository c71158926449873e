"""Marks as a node of a Panda3D scene."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from panda3d import core

from navkit.debug.marks import Discs, Fills, Label, Lines, Mark, fans, rims
from navkit.geometry.arguments import FloatArray

LINES_OF_TEXT = 40  # that would fit across the drawing


def draw(marks: Iterable[Mark], extent: float) -> Any:
    root = core.NodePath("navkit")
    for order, mark in enumerate(marks):
        match mark:
            case Fills() | Discs():
                corners = fans(rims(mark) if isinstance(mark, Discs) else mark.points)
                node = root.attach_new_node(_geometry(corners, core.GeomTriangles))
            case Lines():
                node = root.attach_new_node(_geometry(mark.points, core.GeomLines))
                node.set_render_mode_thickness(mark.width)
            case Label():
                text = core.TextNode("label")
                text.text, text.align = mark.text, core.TextNode.A_center
                node = root.attach_new_node(text)
                x, y = mark.points[0, 0].tolist()
                node.set_pos_hpr_scale((x, y, 0), (0, -90, 0), (extent / LINES_OF_TEXT,) * 3)
        node.set_color(*(part / 255 for part in mark.color))
        node.set_bin("fixed", order)  # they share a plane, so depth cannot order them
    root.set_depth_write(False)
    root.set_two_sided(True)
    root.set_light_off()
    root.set_transparency(core.TransparencyAttrib.M_alpha)
    return root


def _geometry(corners: FloatArray, kind: Any) -> Any:
    points = np.pad(corners.reshape(-1, 2), [(0, 0), (0, 1)]).astype(np.float32)
    vertices = core.GeomVertexData("marks", core.GeomVertexFormat.get_v3(), core.Geom.UH_static)
    vertices.modify_array_handle(0).set_data(points.tobytes())
    primitive = kind(core.Geom.UH_static)
    primitive.add_consecutive_vertices(0, len(points))
    geometry, node = core.Geom(vertices), core.GeomNode("marks")
    geometry.add_primitive(primitive)
    node.add_geom(geometry)
    return node
