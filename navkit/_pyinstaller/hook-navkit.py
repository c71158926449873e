"""A game that draws with one of these engines imports it itself. The others stay out."""

excludedimports = ["arcade", "panda3d", "pygame"]
