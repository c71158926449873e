"""Local avoidance: keeps bodies from running into each other and into walls.

- `body_grid`, `neighbors`: a proximity grid, and the search for a body's nearest neighbours.
- `orca`: optimal reciprocal collision avoidance for one body. It combines the next three.
- `orca_neighbors`, `orca_walls`: the half-planes of velocities that neighbours and walls allow.
- `linear_program`: finds the best velocity inside those half-planes.
- `contacts`: resolves the overlaps that ORCA could not prevent.
- `deadlock_rules`: what an agent does when ORCA alone would leave it stuck.
- `standalone`, `standalone_step`: the public `orca_velocities`, which needs no world.
"""
