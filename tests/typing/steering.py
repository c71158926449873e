"""What a type checker sees of agents and groups. Each wrong call carries an ignore."""

from typing import assert_type

import numpy as np

import navkit


def orders(agent: navkit.Agent, squad: navkit.Group) -> None:
    agent.move_to((1, 2), stop_distance=0.5, queue=True)
    agent.move_to(np.array([1.0, 2.0]))
    squad.move_to(squad.positions + 1)
    squad.move_to((1, 2), formation="wedge", spacing=2)
    agent.move_to("home")  # type: ignore[arg-type]
    agent.move_to((1, 2), stop_distance="near")  # type: ignore[arg-type]
    agent.move_to((1, 2), queue="later")  # type: ignore[arg-type]
    agent.follow((1, 2))  # type: ignore[arg-type]
    squad.move_to("home")  # type: ignore[arg-type]
    squad.move_to((1, 2), formation="circle")  # type: ignore[arg-type]


def settings(agent: navkit.Agent, squad: navkit.Group) -> None:
    agent.position, agent.max_speed, agent.layers = [1, 2], 3, 0b10
    squad.configure(max_speed=[1, 2], priority=1, costs={"mud": 3})
    agent.max_speed = "fast"  # type: ignore[assignment]
    agent.layers = 0.5  # type: ignore[assignment]
    agent.id = 1  # type: ignore[misc]
    squad.configure(speed=1)  # type: ignore[call-arg]


def readings(agent: navkit.Agent, squad: navkit.Group) -> None:
    assert_type(agent.state, navkit.AgentState)
    assert_type(agent.path, navkit.Path | None)
    assert_type(agent.link, navkit.Link | None)
    assert_type(squad[0], navkit.Agent)
    assert_type(squad[squad.radii > 1], navkit.Group)


def flat_position(agent: navkit.Agent) -> tuple[float, float]:
    return agent.position


def position_in_3d(agent: navkit.Agent) -> tuple[float, float, float]:
    return agent.position
