"""The most that a program may hold. Readers check these before they build anything, so a refusal is quick."""

MAX_PROGRAM_BYTES = 256 << 20
MAX_OPS = 1_000_000
MAX_NESTING = 64
MAX_RANK = 64
MAX_FORMULA_PARTS = 20_000
MAX_EXTREMES = 256
MAX_UNROLLED = 10_000

TOO_LARGE = f"it is larger than {MAX_PROGRAM_BYTES >> 20} MiB, the limit for a program without its weights"
TOO_MANY_OPS = f"it has more than {MAX_OPS:,} ops, the limit for a program"
