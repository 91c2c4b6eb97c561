// CUDA C's keywords, types and warp-wide calls, for g++. No system header is read, since those are slow to compile.
#include "twin.h"

#define __global__
#define __device__
#define __host__
#define __constant__ const
#define __shared__ static  // nothing else in a twin is writable and static, so its .bss is the shared memory
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? void() : standin_trap())
#define __trap standin_trap
#define STANDIN_INLINE static __forceinline__

using size_t = unsigned long;
constexpr int warpSize = 32;

#pragma GCC visibility push(default)
extern "C" const standin::Extent threadIdx, blockIdx, blockDim, gridDim;
#pragma GCC visibility pop

#define STANDIN_VECTORS(name, T)                                                  \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                              \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };   \
  STANDIN_INLINE name##2 make_##name##2(T x, T y) { return {x, y}; }              \
  STANDIN_INLINE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
STANDIN_VECTORS(char, signed char)
STANDIN_VECTORS(uchar, unsigned char)
STANDIN_VECTORS(short, short)
STANDIN_VECTORS(ushort, unsigned short)
STANDIN_VECTORS(int, int)
STANDIN_VECTORS(uint, unsigned)
STANDIN_VECTORS(longlong, long long)
STANDIN_VECTORS(ulonglong, unsigned long long)
STANDIN_VECTORS(float, float)
STANDIN_VECTORS(double, double)

#include "arithmetic.h"
#include "halves.h"

template <class T> STANDIN_INLINE T __ldg(const T *address) { return *address; }

#define __syncthreads() standin_barrier(__LINE__)
STANDIN_INLINE void __syncwarp(unsigned mask = ~0u) { standin_warp_barrier(mask); }
STANDIN_INLINE void __threadfence() {}
STANDIN_INLINE void __threadfence_block() {}

namespace standin {

template <class T> struct Exactly { using Type = T; };

// A lane whose source lies outside its group of `width` lanes keeps its own value.
template <class T> STANDIN_INLINE T shuffle(unsigned mask, T value, unsigned source, int width) {
  union { unsigned long long bits; T value; } slot = {0};
  slot.value = value;
  unsigned lane = standin_lane();
  slot.bits = standin_exchange(mask, slot.bits, source / width == lane / width ? source : lane).value;
  return slot.value;
}

// One thread runs at a time, so any update is atomic.
template <class T, class Update> __attribute__((no_sanitize_thread, noinline)) T atomic(T *address, Update update) {
  standin_check_atomic(address, sizeof(T));
  T old = *address;
  *address = update(old);
  return old;
}

}  // namespace standin

#define STANDIN_SHUFFLE(name, source)                                                        \
  template <class T> STANDIN_INLINE T name(unsigned mask, T value, int by, int width = 32) { \
    return standin::shuffle(mask, value, source, width);                                     \
  }
STANDIN_SHUFFLE(__shfl_sync, standin_lane() / width * width + (by & (width - 1)))
STANDIN_SHUFFLE(__shfl_xor_sync, standin_lane() ^ by)
STANDIN_SHUFFLE(__shfl_down_sync, standin_lane() + by)
STANDIN_SHUFFLE(__shfl_up_sync, standin_lane() - by)
STANDIN_INLINE unsigned __ballot_sync(unsigned mask, int vote) { return standin_exchange(mask, vote != 0, 0).ballot; }
STANDIN_INLINE int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
STANDIN_INLINE int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) == mask; }

#define STANDIN_ATOMIC(name, updated)                                                          \
  template <class T> STANDIN_INLINE T name(T *address, typename standin::Exactly<T>::Type x) { \
    return standin::atomic(address, [x](T old) -> T { return updated; });                      \
  }
STANDIN_ATOMIC(atomicAdd, old + x)
STANDIN_ATOMIC(atomicSub, old - x)
STANDIN_ATOMIC(atomicMin, x < old ? x : old)
STANDIN_ATOMIC(atomicMax, x > old ? x : old)
STANDIN_ATOMIC(atomicAnd, old & x)
STANDIN_ATOMIC(atomicOr, old | x)
STANDIN_ATOMIC(atomicXor, old ^ x)
STANDIN_ATOMIC(atomicExch, x)
STANDIN_ATOMIC(atomicInc, old >= x ? 0 : old + 1)
template <class T>
STANDIN_INLINE T atomicCAS(T *address, typename standin::Exactly<T>::Type expected, decltype(expected) x) {
  return standin::atomic(address, [=](T old) { return old == expected ? x : old; });
}

// What twins.py appends for each kernel.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], __bss_start[], _end[];

namespace standin {

template <class T> constexpr bool is_pointer = false;
template <class T> constexpr bool is_pointer<T *> = true;

template <auto kernel> struct Entry;
template <class... Types, void (*kernel)(Types...)> struct Entry<kernel> {
  static_assert(((sizeof(Types) <= SLOT) && ...), "the stand-in passes only pointers and numbers");
  static constexpr Parameter parameters[] = {{sizeof(Types), is_pointer<Types>}..., {0, false}};

  template <unsigned... positions> __attribute__((no_sanitize_thread, no_sanitize_undefined))
  static void run(const char *arguments) { kernel(*(const Types *)(arguments + positions * SLOT)...); }

  static constexpr auto run_thread = run<__integer_pack(unsigned(sizeof...(Types)))...>;
};

}  // namespace standin

#define STANDIN_EXPORT(kernel, most_threads)                                                      \
  extern "C" __attribute__((visibility("default"))) const standin::Twin standin_twin_##kernel = { \
      #kernel, standin::Entry<kernel>::run_thread, standin::Entry<kernel>::parameters,            \
      most_threads, __ehdr_start, __bss_start, _end};
