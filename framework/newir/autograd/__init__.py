"""Differentiation, as a transform from pd_op to pd_op."""
