"""What this room's kernels keep."""
