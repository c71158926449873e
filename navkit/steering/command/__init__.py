"""Carries out the orders that a game gives to agents.

- `orders`: move, follow, stop, hold and remove.
- `repeats`: orders that a game gives again in every frame.
- `relocation`: agents that the game teleports, pushes or places.
- `pursuit`: goals that move, which are another agent or a place in a formation.
- `visits`: agents that were sent to an obstacle, an area or a shape.
- `stations`, `ring_search`: how several agents with one target spread round it.
- `formation_layout`: the shapes of formations, and which member takes which place.
- `formation`: leads a formation's members, along its route.
- `formation_route`: where the rows of a formation are, along its route and between walls.
- `settling`: lets its members go, once all are on their final places.
- `final_places`: where its members end, also where walls cut its shape.
- `trading`: which of two members should take which place.
"""
