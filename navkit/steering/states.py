"""The public enums that say what an agent is doing, and what has happened to it."""

from enum import IntEnum

from navkit.steering import records


class AgentState(IntEnum):
    """What an agent is doing. Read it from `Agent.state` or `Group.states`.

    Examples:
        >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
        >>> agent = world.add_agent((2, 5), radius=0.5, max_speed=3)
        >>> agent.move_to((18, 5))
        >>> agent.state is navkit.AgentState.PLANNING
        True
    """

    IDLE = records.IDLE
    """The agent has no goal."""
    PLANNING = records.PLANNING
    """The agent waits for a path. If it was walking, it keeps to its old path meanwhile."""
    MOVING = records.MOVING
    """The agent is on its way."""
    ON_LINK = records.ON_LINK
    """The agent is crossing a link, or waits on a manual link for `Agent.finish_link`."""
    ARRIVED = records.ARRIVED
    """The agent is at its goal, or as near as the agents already there let it get.

    If it is pushed aside, it is `MOVING` while it walks back. It makes no second event.
    """
    BLOCKED = records.BLOCKED
    """Other agents hold this one up. It keeps trying, and is `MOVING` again once it gets on.

    An agent counts as blocked after `60 * radius / max_speed` seconds without progress.
    """
    NO_PATH = records.NO_PATH
    """The goal cannot be reached, and the agent has walked as near to it as it can.

    The goal is in a wall, cut off, or over 4 radii from any place where the agent fits.
    """


class EventKind(IntEnum):
    """What an `Event` reports. The first four equal the `AgentState` just entered."""

    ON_LINK = records.ON_LINK
    """The agent has stepped onto a link. `Agent.link` says which."""
    ARRIVED = records.ARRIVED
    """The agent has reached the last of its goals."""
    BLOCKED = records.BLOCKED
    """Other agents have held the agent up for a long time."""
    NO_PATH = records.NO_PATH
    """The agent has stopped as near as it can get to a goal that it cannot reach."""
    DISPLACED = records.DISPLACED
    """An edit took the agent's ground, and it was moved to the nearest place where it fits."""
    TARGET_LOST = records.TARGET_LOST
    """The agent that it followed has been removed. It is now `IDLE`."""
