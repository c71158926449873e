# This room's kernels, in order.
