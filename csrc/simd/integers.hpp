// Products of 16-bit integers, summed in 32 bits. Each lane holds a pair of them.
#pragma once

#include "vector.hpp"

namespace nsr::NSR_TARGET {

NSR_INLINE Ints load_pairs(const int16_t* source) {
  Ints value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

NSR_INLINE Ints splat_pair(const int16_t* source) {
  int32_t pair;
  __builtin_memcpy(&pair, source, sizeof pair);
  return pair + Ints{};
}

// Rounds values below 2^15 in size to the nearest integer.
NSR_INLINE void store_rounded(int16_t* target, Vec value) {
  using Shorts = int16_t __attribute__((vector_size(2 * kLanes)));
  const Shorts rounded = __builtin_convertvector((Ints)(value + 0x1.8p23f), Shorts);
  __builtin_memcpy(target, &rounded, sizeof rounded);
}

#if defined(NSR_X86) && !(defined(NSR_EMULATE_AVX512) && NSR_LANES == 16)
constexpr bool kMayHaveVnni = kLanes == 16;

// sums + a.low * b.low + a.high * b.high
template <bool kVnni>
NSR_INLINE Ints add_products(Ints sums, Ints a, Ints b) {
#if NSR_LANES == 4
  return sums + (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif NSR_LANES == 8
  return sums + (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
  if constexpr (!kVnni) return sums + (Ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
  // Not the intrinsic, which would need a second copy of the target with VNNI switched on.
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
#endif
}
#else
constexpr bool kMayHaveVnni = false;

// Two multiply-adds. A tile unpacks each operand once, and uses it many times.
template <bool>
NSR_INLINE Ints add_products(Ints sums, Ints a, Ints b) {
  using Bits = uint32_t __attribute__((vector_size(4 * kLanes)));
  return sums + ((Ints)((Bits)a << 16) >> 16) * ((Ints)((Bits)b << 16) >> 16) +
         (a >> 16) * (b >> 16);
}
#endif

}  // namespace nsr::NSR_TARGET
