"""Rewrites of primitives that prepare a program for fusion."""
