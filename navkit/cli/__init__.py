"""The `navkit` command, for trying a level without writing a program. In reading order:

- `main`: runs a command, and reports errors.
- `options`: the arguments that each command takes.
- `commands`: one function for each command.
- `scenes`: puts agents on a level.
- `recording`: runs a scene, and writes it as a GIF.
- `window`, `crowd_viewer`, `search_viewer`: the pygame windows of `navkit view`.
"""
