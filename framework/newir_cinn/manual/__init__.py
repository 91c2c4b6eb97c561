"""Scheduling by hand: kernels that are plain loop nests, the steps that change one, and the loops that result."""
