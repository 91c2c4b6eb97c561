// CUDA's device math, by way of the host's libm. The fast intrinsics are exact here.

#pragma GCC visibility push(default)
#define STANDIN_UNARY(name)        \
  extern "C" double name(double);  \
  extern "C" float name##f(float); \
  STANDIN_INLINE float name(float x) { return name##f(x); }
#define STANDIN_BINARY(name)              \
  extern "C" double name(double, double); \
  extern "C" float name##f(float, float); \
  STANDIN_INLINE float name(float x, float y) { return name##f(x, y); }
STANDIN_UNARY(exp) STANDIN_UNARY(exp2) STANDIN_UNARY(exp10) STANDIN_UNARY(expm1)
STANDIN_UNARY(log) STANDIN_UNARY(log2) STANDIN_UNARY(log10) STANDIN_UNARY(log1p)
STANDIN_UNARY(sin) STANDIN_UNARY(cos) STANDIN_UNARY(tan)
STANDIN_UNARY(asin) STANDIN_UNARY(acos) STANDIN_UNARY(atan)
STANDIN_UNARY(sinh) STANDIN_UNARY(cosh) STANDIN_UNARY(tanh)
STANDIN_UNARY(asinh) STANDIN_UNARY(acosh) STANDIN_UNARY(atanh)
STANDIN_UNARY(erf) STANDIN_UNARY(erfc) STANDIN_UNARY(lgamma) STANDIN_UNARY(tgamma)
STANDIN_UNARY(sqrt) STANDIN_UNARY(cbrt) STANDIN_UNARY(fabs)
STANDIN_UNARY(floor) STANDIN_UNARY(ceil) STANDIN_UNARY(trunc)
STANDIN_UNARY(round) STANDIN_UNARY(rint) STANDIN_UNARY(nearbyint)
STANDIN_BINARY(pow) STANDIN_BINARY(atan2) STANDIN_BINARY(hypot) STANDIN_BINARY(fmod) STANDIN_BINARY(remainder)
STANDIN_BINARY(fmin) STANDIN_BINARY(fmax) STANDIN_BINARY(copysign) STANDIN_BINARY(nextafter)
extern "C" double fma(double, double, double), ldexp(double, int);
extern "C" float fmaf(float, float, float), ldexpf(float, int);
extern "C" void *memcpy(void *, const void *, size_t);
#pragma GCC visibility pop

STANDIN_INLINE float fma(float x, float y, float z) { return fmaf(x, y, z); }
STANDIN_INLINE double rsqrt(double x) { return 1 / sqrt(x); }
STANDIN_INLINE float rsqrt(float x) { return 1 / sqrtf(x); }
STANDIN_INLINE float rsqrtf(float x) { return rsqrt(x); }
STANDIN_INLINE float __expf(float x) { return expf(x); }
STANDIN_INLINE float __logf(float x) { return logf(x); }
STANDIN_INLINE float __frcp_rn(float x) { return 1 / x; }
STANDIN_INLINE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
// As documented, a divisor beyond 2^126 counts as infinite.
STANDIN_INLINE float __fdividef(float x, float y) { return fabsf(y) > 0x1p126f ? x * (0 / copysignf(1, y)) : x / y; }

#define STANDIN_ROUNDED(name, operation)                                                                 \
  STANDIN_INLINE float __f##name##_rn(float x, float y) { return __builtin_assoc_barrier(x operation y); } \
  STANDIN_INLINE double __d##name##_rn(double x, double y) { return __builtin_assoc_barrier(x operation y); }
STANDIN_ROUNDED(add, +) STANDIN_ROUNDED(sub, -) STANDIN_ROUNDED(mul, *) STANDIN_ROUNDED(div, /)

template <class T> STANDIN_INLINE bool isnan(T x) { return __builtin_isnan(x); }
template <class T> STANDIN_INLINE bool isinf(T x) { return __builtin_isinf(x); }
template <class T> STANDIN_INLINE bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> STANDIN_INLINE bool signbit(T x) { return __builtin_signbit(x); }

// The tests of NaN vanish for integers.
template <class T, class U> STANDIN_INLINE auto min(T x, U y) -> decltype(x + y) { return y < x || x != x ? y : x; }
template <class T, class U> STANDIN_INLINE auto max(T x, U y) -> decltype(x + y) { return y > x || x != x ? y : x; }
template <class T> STANDIN_INLINE auto abs(T x) { return x <= 0 ? 0 - x : +x; }
STANDIN_INLINE long long llabs(long long x) { return abs(x); }

STANDIN_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
STANDIN_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
STANDIN_INLINE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
STANDIN_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
STANDIN_INLINE int __ffs(int x) { return __builtin_ffs(x); }
STANDIN_INLINE unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
STANDIN_INLINE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned __int128)x * y >> 64;
}

#define STANDIN_BITS(name, To, From) \
  STANDIN_INLINE To name(From x) { return __builtin_bit_cast(To, x); }
STANDIN_BITS(__float_as_int, int, float)
STANDIN_BITS(__float_as_uint, unsigned, float)
STANDIN_BITS(__int_as_float, float, int)
STANDIN_BITS(__uint_as_float, float, unsigned)
STANDIN_BITS(__double_as_longlong, long long, double)
STANDIN_BITS(__longlong_as_double, double, long long)
