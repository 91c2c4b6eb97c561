"""Draws programs: ops become nodes, nodes are folded into boxes, Graphviz places what is visible, and we paint it."""
