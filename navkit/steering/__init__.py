"""Agents: discs that take orders, follow paths and flow fields, avoid each other and arrive.

This package is navkit's counterpart of DetourCrowd. It uses the interfaces of `navkit.map` and
`navkit.fields`, so the same code steers agents on meshes and on grids. That is why an agent carries
its path as waypoints and not as a corridor of faces.

Tuning constants scale with the agent, so a game may use any units. Lengths are in agent radii.
Times are in units of `radius / max_speed`, which is how long an agent takes to walk its radius.

What a game holds, in reading order:

- `agents`, `groups`: the public `Agent` and `Group`, which are handles to slots of the pool.
- `states`, `settings`: the public enums, and the keyword arguments that describe an agent.
- `handles`, `params`, `spawner`: the compiled code behind those handles, and adding agents.
- `targeting`: finds a group's members in a shape, or nearest to some points.
- `refit`: changing an agent's costs or radius, or whether it flies.

What a world keeps:

- `records`: the structs and constants that describe one agent.
- `pool`, `filters`: the arrays of all agents, and the query filters that agents use.
- `state_machine`: every change of an agent's state, and the queue of agents that need a plan.
- `group_order`, `thing_order`: one order that several agents share.
- `saving`: compiled helpers for checksums and for loading saved agents.

The work, from an order to a movement. Each subpackage imports only those after it:

- `step`: moves the whole crowd by one time step.
- `drive`: plans for cars and moves them. `step` and `plan` call it, and it uses parts of both.
- `plan`: finds the paths that agents wait for, and repairs paths after the map is edited.
- `command`: carries out the game's orders, including formations and following.
- `follow`: turns a path or a field into a preferred velocity.
- `avoid`: turns a preferred velocity into a safe one, with ORCA.
"""
