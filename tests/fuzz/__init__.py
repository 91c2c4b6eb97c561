"""Random programs, run by each engine against the reference kernels. See docs/trust.md."""
