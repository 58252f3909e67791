"""Rewrites around library calls, on the graph that has a forward together with its backward.

Each finder proves its rewrite from the graph. `choosing` measures it, and `splicing` makes the edit.
"""
