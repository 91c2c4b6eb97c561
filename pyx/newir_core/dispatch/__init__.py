"""The eager tensor, the mode, and the one entry point of every op."""
