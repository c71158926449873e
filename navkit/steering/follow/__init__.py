"""Keeps an agent on its course: the path, flow field or straight line that it steers by.

- `follower`: the preferred velocity, and the checks that the next waypoint is still right.
- `courses`: starts a course, advances it from waypoint to waypoint, and ends it.
- `journey`, `claims`: how far an agent has left to walk, and the right of way that this gives it.
- `link_traversal`: carries agents across links (Detour's off-mesh connections).
- `landing`, `occupancy`: where an agent finds room at a link's end, or at its target.
- `side_paths`: paths that steering finds without a search of the map.
- `facing`: turning at the goal, to the heading that was ordered.
- `flight`: what differs for agents that fly.
- `motion_limits`: limits on acceleration and turning.
- `bends`: how soon an agent with limited acceleration must brake for the bends ahead.
"""
