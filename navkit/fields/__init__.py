"""Flow fields: one search outward from the goals, which then guides any number of agents.

That search is called a flood. A field is a flood together with a record of how far it may be read.
In reading order:

- `flow_field`: the public class `FlowField`.
- `goals`: reads the points or the area that a field is to lead to.
- `field`: spreads a flood in slices, and pays for its repair after an edit.
- `flood`: what every flood does, such as placing goals and crossing links.
- `on_grid/`, `on_mesh/`: the floods for the two kinds of map. `factory` chooses between them.
- `records`, `reader`: what a flood says of a point, and how that becomes a body's direction.
- `cache`: a world's recent fields, and requests for them.
"""
