"""The core that the framework and the compiler share: utilities, the IR, the runtime and dispatch."""
