// float16 and bfloat16: the conversions of cuda_fp16.h and cuda_bf16.h, and the PTX instructions behind them.

// twins.py turns asm("cvt.rn.f16.f32 %0, %1;" : "=h"(a) : "f"(b)) into ptx::cvt_rn_f16_f32(a, b).
namespace ptx {

using Bits = unsigned short;

STANDIN_INLINE void cvt_f32_f16(float &out, Bits x) { out = __builtin_bit_cast(_Float16, x); }
STANDIN_INLINE void cvt_rn_f16_f32(Bits &out, float x) { out = __builtin_bit_cast(Bits, _Float16(x)); }
STANDIN_INLINE void cvt_rn_f16_f64(Bits &out, double x) { out = __builtin_bit_cast(Bits, _Float16(x)); }
STANDIN_INLINE void cvt_f32_bf16(float &out, Bits x) { out = __uint_as_float(unsigned(x) << 16); }
STANDIN_INLINE void cvt_rn_bf16_f32(Bits &out, float x) {
  unsigned bits = __float_as_uint(x);
  out = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
// Rounding to odd on the way through float32 keeps the second rounding right.
STANDIN_INLINE void cvt_rn_bf16_f64(Bits &out, double x) {
  float near = x;
  unsigned toward_zero = __float_as_uint(near) - (fabs(near) > fabs(x));
  cvt_rn_bf16_f32(out, near == x ? near : __uint_as_float(toward_zero | 1));
}

}  // namespace ptx

#define STANDIN_NARROW(Type, name, format, as_ushort, from_ushort)           \
  struct Type {                                                              \
    ptx::Bits bits;                                                          \
    Type() = default;                                                        \
    __forceinline__ Type(float x) { ptx::cvt_rn_##format##_f32(bits, x); }   \
    template <class T> requires(!__is_class(T))                              \
    __forceinline__ Type(T x) { ptx::cvt_rn_##format##_f64(bits, x); }       \
    __forceinline__ operator float() const {                                 \
      float wide;                                                            \
      ptx::cvt_f32_##format(wide, bits);                                     \
      return wide;                                                           \
    }                                                                        \
  };                                                                         \
  STANDIN_INLINE float __##name##2float(Type x) { return x; }                \
  STANDIN_INLINE Type __float2##name(float x) { return x; }                  \
  STANDIN_INLINE Type __float2##name##_rn(float x) { return x; }             \
  STANDIN_INLINE Type __double2##name(double x) { return x; }                \
  STANDIN_BITS(as_ushort, ptx::Bits, Type)                                   \
  STANDIN_BITS(from_ushort, Type, ptx::Bits)
STANDIN_NARROW(__half, half, f16, __half_as_ushort, __ushort_as_half)
STANDIN_NARROW(__nv_bfloat16, bfloat16, bf16, __bfloat16_as_ushort, __ushort_as_bfloat16)
