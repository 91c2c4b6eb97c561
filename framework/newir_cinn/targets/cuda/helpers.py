"""The CUDA C that kernels share. A source starts with only the pieces that it names."""

import re

# Each piece may use those before it.
_PIECES = {
    "__half": "#include <cuda_fp16.h>",
    "__nv_bfloat16": "#include <cuda_bf16.h>",
    "bit_cast": """
template <class To, class From> __device__ __forceinline__ To bit_cast(From x) {
  To same_bits;
  memcpy(&same_bits, &x, sizeof x);
  return same_bits;
}""",
    "infinity": """
__device__ __forceinline__ float infinity() { return __int_as_float(0x7f800000); }""",
    "not_a_number": """
__device__ __forceinline__ float not_a_number() { return __int_as_float(0x7fc00000); }""",
    "maximum": """
template <class T> __device__ __forceinline__ T maximum(T a, T b) { return a > b || a != a ? a : b; }""",
    "minimum": """
template <class T> __device__ __forceinline__ T minimum(T a, T b) { return a < b || a != a ? a : b; }""",
    "floor_divide": """
template <class T> __device__ __forceinline__ T floor_divide(T a, T b) {
  const T sign = -T(a < 0);
  return ((a ^ sign) / b) ^ sign;
}""",
    "quotient": """
template <class T> __device__ __forceinline__ T quotient(T a, T b) {
  return b == 0 || (long long)b == -1 ? T((unsigned long long)a * b) : T(a / b);
}""",
    "modulo": """
template <class T> __device__ __forceinline__ T modulo(T a, T b) {
  return b == 0 || (long long)b == -1 ? T(0) : T(a % b);
}""",
    "power": """
template <class T> __device__ T power(T base, T exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : T(1)) : T(0);
  unsigned long long result = 1;
  for (unsigned long long square = base; exponent; exponent >>= 1, square *= square)
    if (exponent & 1) result *= square;
  return T(result);
}""",
    "shift_left": """
template <class T> __device__ __forceinline__ T shift_left(T x, T count) {
  return (unsigned long long)count < 8 * sizeof(T) ? T((unsigned long long)x << count) : T(0);
}""",
    "shift_right": """
template <class T> __device__ __forceinline__ T shift_right(T x, T count) {
  return (unsigned long long)count < 8 * sizeof(T) ? T(x >> count) : T(-(x < 0));
}""",
    "Pack": """
// Neighbouring elements, which move in one instruction.
template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack {
  T at[N];
};""",
    "load": """
template <int N, class T> __device__ __forceinline__ Pack<T, N> load(const T* from) {
  return *reinterpret_cast<const Pack<T, N>*>(from);
}""",
    "load_some": """
// The first `count` elements at any address, and zeros after them.
template <int N, class T> __device__ __forceinline__ Pack<T, N> load_some(const T* from, int count) {
  if (count >= N && (unsigned long long)from % alignof(Pack<T, N>) == 0) return load<N>(from);
  Pack<T, N> pack = {};
  #pragma unroll
  for (int lane = 0; lane < N; ++lane)
    if (lane < count) pack.at[lane] = from[lane];
  return pack;
}""",
    "store": """
template <int N, class T> __device__ __forceinline__ void store(T* to, const Pack<T, N>& pack) {
  *reinterpret_cast<Pack<T, N>*>(to) = pack;
}""",
    "store_some": """
template <int N, class T> __device__ __forceinline__ void store_some(T* to, const Pack<T, N>& pack, int count) {
  if (count >= N && (unsigned long long)to % alignof(Pack<T, N>) == 0) return store(to, pack);
  #pragma unroll
  for (int lane = 0; lane < N; ++lane)
    if (lane < count) to[lane] = pack.at[lane];
}""",
    "across_threads": """
// Combines x over a team of threads that are `stride` apart, always in one order. Each of them gets the result.
template <class T, class Combine>
__device__ __forceinline__ T across_threads(T x, int team, int stride, T* exchange, Combine combine) {
  const int span = team * stride;
  #pragma unroll
  for (int distance = 1; distance < 32; distance *= 2)
    if (stride <= distance && distance < span) x = combine(x, T(__shfl_xor_sync(0xffffffff, x, distance)));
  if (team > 1 && span > 32) {
    const int step = stride > 32 ? stride : 32;
    const int first = threadIdx.x & ~(span - step);
    exchange[threadIdx.x] = x;
    __syncthreads();
    x = exchange[first];
    for (int distance = step; distance < span; distance += step) x = combine(x, exchange[first + distance]);
    __syncthreads();
  }
  return x;
}""",
}
NAMES = frozenset(_PIECES)


def with_helpers(code: str) -> str:
    named, pieces = set(re.findall(r"\w+", code)), [f"\n{code}"]
    for name, piece in reversed(_PIECES.items()):
        if name in named:
            named.update(re.findall(r"\w+", piece))
            pieces.insert(0, piece)
    return "\n".join(pieces).lstrip()
