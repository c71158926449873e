"""The back end that turns marks into a node of a Panda3D scene."""

from collections.abc import Iterable

import numpy as np
from panda3d import core

from navkit.debug.marks import Discs, Fills, Label, Lines, Mark, as_triangles, disc_outlines
from navkit.debug.palette import FLOORS
from navkit.geometry.arguments import FloatArray
from navkit.geometry.axes import height_last

LINES_OF_TEXT = 40  # sets the size of labels: this many lines would fit across the drawing


def draw(marks: Iterable[Mark], extent: float, up: int) -> core.NodePath:
    """A node with a child for each mark. `extent` is the drawing's longer side, in map units."""
    root = core.NodePath("navkit")
    for order, mark in enumerate(marks):
        match mark:
            case Fills() | Discs():
                corners = as_triangles(
                    disc_outlines(mark) if isinstance(mark, Discs) else mark.points
                )
                node = root.attach_new_node(_geometry(_in_space(corners, up), core.GeomTriangles))
            case Lines():
                node = root.attach_new_node(_geometry(_in_space(mark.points, up), core.GeomLines))
                node.set_render_mode_thickness(mark.width)
            case Label():
                text = core.TextNode("label")
                text.text, text.align = mark.text, core.TextNode.A_center
                node = root.attach_new_node(text)
                middle = tuple(_in_space(mark.points, up)[0, 0].tolist())
                node.set_pos_hpr_scale(middle, (0, -90, 0), (extent / LINES_OF_TEXT,) * 3)
        if up and mark.color not in FLOORS:
            node.set_depth_offset(1)
            node.set_depth_write(False, 1)
        node.set_color(*(part / 255 for part in mark.color))
        node.set_bin("fixed", order)  # they share a plane, so depth cannot order them
    root.set_depth_write(bool(up))  # floors hide one another
    root.set_two_sided(True)
    root.set_light_off()
    root.set_transparency(core.TransparencyAttrib.M_alpha)
    return root


def _in_space(points: FloatArray, up: int) -> FloatArray:
    """The points of a mark in the game's three axes."""
    return height_last(np.pad(points, [(0, 0), (0, 0), (0, 3 - points.shape[-1])]), up)


def _geometry(corners: FloatArray, kind: type[core.GeomPrimitive]) -> core.GeomNode:
    points = corners.reshape(-1, 3).astype(np.float32)
    vertices = core.GeomVertexData("marks", core.GeomVertexFormat.get_v3(), core.Geom.UH_static)
    vertices.modify_array_handle(0).set_data(points.tobytes())
    primitive = kind(core.Geom.UH_static)
    primitive.add_consecutive_vertices(0, len(points))
    geometry, node = core.Geom(vertices), core.GeomNode("marks")
    geometry.add_primitive(primitive)
    node.add_geom(geometry)
    return node
