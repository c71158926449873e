"""What a game's type checker sees of navkit. `mypy` checks these files, and nothing runs them.

A right use must pass. A wrong one carries `# type: ignore[code]`, so mypy fails if it passes.
"""
