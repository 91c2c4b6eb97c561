"""The fusing compiler: primitives, passes, fusion, loops and machine code. Its interface is private to newir."""
