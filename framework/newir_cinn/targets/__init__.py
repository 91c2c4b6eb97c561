"""Code generators for the loop IR."""
