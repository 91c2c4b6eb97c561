"""What runs compiled code: the thread pool, the plan runner and native host kernels."""
