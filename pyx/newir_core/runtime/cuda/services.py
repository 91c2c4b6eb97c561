"""The CUDA C of the two kernels that the runtime needs for itself."""

THREADS = 256
_WORDS = {1: "unsigned char", 2: "unsigned short", 4: "unsigned int", 8: "unsigned long long"}

LATCH_ALARM = """\
extern "C" __global__ void latch_alarm(int* first, const bool* alarm, long long number) {
  if (*alarm && *first == 0) *first = (int)number;
}
"""


def strided_copy(word_size: int, rank: int) -> str:
    """It takes the count of words, and then for each axis from the last its size and its two strides."""
    axes = "".join(f",\n    long long size{n}, long long to{n}, long long from{n}" for n in range(rank))
    steps = "".join(
        f"  target += i % size{n} * to{n};\n  source += i % size{n} * from{n};\n  i /= size{n};\n" for n in range(rank)
    )
    word = _WORDS[word_size]
    return f"""\
extern "C" __global__ void strided_copy({word}* target, const {word}* source, long long count{axes}) {{
  long long i = blockIdx.x * {THREADS}LL + threadIdx.x;
  if (i >= count) return;
{steps}  *target = *source;
}}
"""
