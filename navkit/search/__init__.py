"""The heap, the one best-first loop, and landmarks. Knows no kind of map."""
