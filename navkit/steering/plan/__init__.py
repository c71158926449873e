"""Finds ways for agents, a slice at a time within each tick's budget.

- `agent_searcher`: what the planner and the path optimiser have in common.
- `planner`: serves the agents that wait for a path, a field, a detour, a bypass or a diversion.
- `thing_goals`: the point that it plans for, when an agent has been sent to a thing.
- `field_choice`: whether a small member of a group keeps to the field of the largest.
- `shared_goals`: keeps up what agents with one goal share, when that goal moves.
- `field_use`: counts the agents that use each flow field, which limits the fields' memory.
- `invalidation`: after an edit of the map, finds the agents whose ground or path has changed.
- `course_checker`, `box_list`: the part of that which checks paths, and can pause.
- `displacement`: where an agent goes when an obstacle is put on top of it.
- `path_optimizer`: after an edit opens something, looks for shorter paths in the background.
- `bypass`: a way round standing bodies that will not make room.
- `giving_way`, `yielding`: which of two agents makes room in a narrow place, and its trip aside.
- `link_queues`: how long an agent would wait at each link.
- `refuge_search`, `route_ahead`: where that trip goes, and what it keeps clear of.
- `diversion`, `bottleneck`: another route for agents that queue at a narrow place.

Side trips have names of their own. A detour leads an agent that was pushed off its
path back to its next waypoint. A bypass is a detour round standing bodies. A diversion leads part
of a queue through another door. A refuge is where an agent waits while another passes.
"""
