"""Local avoidance: keeps bodies from running into each other and into walls.

- `body_grid`, `neighbors`: a proximity grid, and the search for a body's nearest neighbours.
- `orca`: optimal reciprocal collision avoidance for one body. It combines the next three.
- `orca_neighbors`, `orca_walls`: the half-planes of velocities that neighbours and walls allow.
- `linear_program`: finds the best velocity inside those half-planes.
- `right_of_way`: the order that settles which of two bodies goes first.
- `going_round`, `standing`: what walking and standing bodies prefer, when others are near.
- `deadlocks`: notices a jam in which nobody gets any further.
- `contacts`: the pairs of bodies that may touch, and where each will end its step.
- `standalone`, `standalone_step`: the public `orca_velocities`, which needs no world.
"""
