"""Errors, flags and the profiler. Everything may import these, and they import nothing of ours."""
