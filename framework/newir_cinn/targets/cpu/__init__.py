"""Vector code for CPUs, through LLVM."""
