import numpy as np


def walk(field, ground, start, step, radius=0):
    """The trail of a unit that does as the field says."""
    trail = [tuple(start)]
    while field.distance(trail[-1]) > step and len(trail) < 20_000:
        trail.append(
            ground.slide(
                trail[-1], trail[-1] + step * np.array(field.direction(trail[-1])), radius=radius
            )
        )
    return np.array(trail)
