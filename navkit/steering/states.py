"""What an agent is doing, and what happens to it."""

from enum import IntEnum

from navkit.steering import records


class AgentState(IntEnum):
    IDLE = records.IDLE
    """It has no goal."""
    PLANNING = records.PLANNING
    """It waits for its path. If it was walking, it keeps to the old one meanwhile."""
    MOVING = records.MOVING
    ON_LINK = records.ON_LINK
    """It is crossing a link, or waits on a manual one for `finish_link`."""
    ARRIVED = records.ARRIVED
    """It reached its goal, or the crowd that already stands on it."""
    BLOCKED = records.BLOCKED
    """Others have held it up for a long time. It keeps trying."""
    NO_PATH = records.NO_PATH
    """Its goal cannot be reached, and it has walked as near as it can."""


class EventKind(IntEnum):
    """All but the last equal the `AgentState` that the agent has just entered."""

    ON_LINK = records.ON_LINK
    ARRIVED = records.ARRIVED
    BLOCKED = records.BLOCKED
    NO_PATH = records.NO_PATH
    DISPLACED = records.DISPLACED
    """It was built over, and has been moved to the nearest place where it fits."""
