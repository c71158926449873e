"""Cars: agents with a `turning_radius`, which keep exactly to paths that they can drive.

A car chooses only its speed. To get round something it plans a new track, which begins where it
could stop on the old one. So it never slides, and it can always brake in time. The rest of steering
sees it as a body that cannot be moved.

- `records`, `fleet`: what is kept of each car, and its track.
- `traffic`: the cars' part of a step. Start here.
- `speed`: how fast a car may go, for the bends and the stops ahead.
- `lanes`: the stretch that each car is about to drive, and where two of those meet.
- `precedence`: which of two cars waits, and where.
- `gridlock`: a car that cannot reverse always keeps a way out.
- `pedestrians`: walkers leave a car's lane, and it brakes for those who have not.
- `jams`: what a car tries when waiting will not help.
- `maneuvers`, `obstructions`: plans a drive, a way round others or a way to a refuge.
"""
