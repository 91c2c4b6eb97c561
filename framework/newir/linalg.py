"""Linear algebra: products, norms, decompositions and solvers."""

__all__ = [name for name in dir() if not name.startswith("_")]
