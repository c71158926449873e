"""Moves all agents by one time step.

- `crowd`: the phases of a step, in order. Start here.
- `active_set`: picks the agents that take part, so that sleeping ones cost nothing.
- `chunk`, `thread_pool`: one thread's share of each phase, and the threads.
- `local_steering`: chooses one body's velocity, and slides its move along walls.
- `piles`: how bodies that were put down on top of each other spread out.
- `turns`: where moves collide, the bodies take turns and push each other.
- `progress_monitor`: after the move, detects waypoints passed, arrivals and stuck agents.
- `arrival`: lets many agents arrive at one point.
- `ground_speed`: lets areas slow agents down, or speed them up.
- `obstacle_guard`: keeps agents out of obstacles that still wait in the edit queue.
"""
