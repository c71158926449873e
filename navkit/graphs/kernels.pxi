# This room's kernels, in order.
include "node_search.py"
include "state_search.py"
include "network.py"
include "potentials.py"
include "network_search.py"
