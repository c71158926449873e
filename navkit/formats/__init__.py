"""Reads level files into plain shapes and arrays, from which a mesh or a grid is built.

Start at `reading.read_level`. It picks the reader for the file, lets the caller's names choose
parts of it (`document` for 2D files, `model` for 3D ones), and returns a `level.Level`.

A file must give the same bits on every machine, or players of one game fall out of step. So the
readers take sines from `geometry.angles`, and use no matrix product, no complex product and no
builtin `sum` of floats: each of those rounds differently from one platform to the next.
"""
