class Launcher:
    inputs_read: frozenset[int]
