"""Pictures of what navkit is doing, for debugging. The public name is `Drawing`.

A drawing is a list of simple marks, which any of several back ends can show. In reading order:

- `marks`: the four kinds of mark, and the view that turns map units into pixels.
- `drawing`: makes marks from paths, agents and fields.
- `map_marks`: makes marks from a map.
- `palette`: the colours.
- `png`, `svg`, `on_pygame`, `on_arcade`, `on_panda3d`: the back ends. Each is imported when it is
  first used, so its library need not be installed.
"""

from navkit.debug.drawing import Drawing

__all__ = ["Drawing"]
