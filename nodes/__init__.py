"""The graph's state, and one file per node."""
