"""Carries out the orders that a game gives to agents.

- `orders`: move, follow, stop, hold, teleport and remove.
- `pursuit`: goals that move, which are another agent or a place in a formation.
- `formation_layout`: the shapes of formations, and which member takes which place.
- `formation`: moves a formation along its route.
"""
