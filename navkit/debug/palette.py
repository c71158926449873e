"""The colours of a drawing, as red, green, blue and opacity."""

from navkit.debug.marks import Color
from navkit.steering.states import AgentState

SOLID: Color = (57, 64, 78, 255)
GROUND: Color = (244, 241, 234, 255)
FLOORS = [(244 - 16 * shade, 241 - 10 * shade, 234 - 2 * shade, 255) for shade in range(6)]
EDGE: Color = (214, 207, 190, 255)
INK: Color = (28, 32, 41, 255)
GREY: Color = (138, 143, 153, 255)
RED: Color = (217, 72, 59, 255)
BLUE: Color = (47, 127, 209, 255)
YELLOW: Color = (232, 163, 23, 255)
GREEN: Color = (46, 158, 107, 255)
PURPLE: Color = (142, 84, 196, 255)

CORRIDOR: Color = (*RED[:3], 45)
FORBIDDEN: Color = (*RED[:3], 120)

TEAMS = (RED, BLUE, YELLOW, GREEN)
AREAS = (YELLOW, GREEN, BLUE, PURPLE, RED)
STATES = {
    AgentState.IDLE: GREY,
    AgentState.PLANNING: YELLOW,
    AgentState.MOVING: BLUE,
    AgentState.ON_LINK: PURPLE,
    AgentState.ARRIVED: GREEN,
    AgentState.BLOCKED: RED,
    AgentState.NO_PATH: INK,
}


def tint(color: Color, opacity: int = 80) -> Color:
    """A see-through version of a colour."""
    return (*color[:3], opacity)
