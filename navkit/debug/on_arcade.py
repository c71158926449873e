"""The back end that draws marks in an arcade window."""

from collections.abc import Iterable

import arcade
import arcade.shape_list

from navkit.debug.marks import (
    TEXT_SIZE,
    Discs,
    Fills,
    Label,
    Lines,
    Mark,
    as_triangles,
    disc_outlines,
    in_plan,
)


def draw(marks: Iterable[Mark]) -> None:
    """Draw each mark with one call, because arcade's cost is mostly by the call."""
    for mark in map(in_plan, marks):
        match mark:
            case Fills() | Discs():
                corners = as_triangles(
                    disc_outlines(mark) if isinstance(mark, Discs) else mark.points
                )
                points = [(x, y) for x, y in corners.reshape(-1, 2).tolist()]
                shapes: arcade.shape_list.ShapeElementList[arcade.shape_list.Shape]
                shapes = arcade.shape_list.ShapeElementList()
                shapes.append(
                    arcade.shape_list.create_triangles_filled_with_colors(
                        points, [mark.color] * len(points)
                    )
                )
                shapes.draw()
            case Lines():
                ends = [(x, y) for x, y in mark.points.reshape(-1, 2).tolist()]
                arcade.draw_lines(ends, mark.color, mark.width)
            case Label():
                x, y = mark.points[0, 0].tolist()
                middle = "center"
                text = arcade.Text(
                    mark.text, x, y, mark.color, TEXT_SIZE, anchor_x=middle, anchor_y=middle
                )
                text.draw()
