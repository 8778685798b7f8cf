// Vectors of NSR_LANES floats. The compiler chooses the instructions, so every width shares this.
#pragma once

#include "prelude.hpp"

#define NSR_ALWAYS_INLINE __attribute__((always_inline))
#define NSR_INLINE inline NSR_ALWAYS_INLINE

// Picks lanes of two vectors by their constant indices.
#ifdef __clang__
#define NSR_SHUFFLE(Indices, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define NSR_SHUFFLE(Indices, a, b, ...) __builtin_shuffle(a, b, Indices{__VA_ARGS__})
#endif

namespace nsr::NSR_TARGET {

constexpr int kLanes = NSR_LANES;
static_assert(kLanes <= kOverread);

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Lanes = std::make_integer_sequence<int, kLanes>;

NSR_INLINE Vec load(const float* source) {
  Vec value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}
NSR_INLINE void store(float* target, Vec value) { __builtin_memcpy(target, &value, sizeof value); }
NSR_INLINE Vec splat(float value) { return value - Vec{}; }
NSR_INLINE Vec max(Vec a, Vec b) { return a > b ? a : b; }

template <int... kLane>
NSR_INLINE Ints lane_numbers(std::integer_sequence<int, kLane...>) {
  return Ints{kLane...};
}
// start, start + 1, ...
NSR_INLINE Ints indices_from(int start) { return lane_numbers(Lanes{}) + start; }

// Lane k takes the value of lane k ^ kDistance.
template <int kDistance, int... kLane>
NSR_INLINE Vec swap_lanes(Vec value, std::integer_sequence<int, kLane...>) {
  return NSR_SHUFFLE(Ints, value, value, (kLane ^ kDistance)...);
}

template <int kDistance = kLanes / 2>
NSR_INLINE float max_of(Vec value) {
  if constexpr (kDistance == 0) {
    return value[0];
  } else {
    return max_of<kDistance / 2>(max(value, swap_lanes<kDistance>(value, Lanes{})));
  }
}

template <int kDistance = kLanes / 2>
NSR_INLINE float sum_of(Vec value) {
  if constexpr (kDistance == 0) {
    return value[0];
  } else {
    return sum_of<kDistance / 2>(value + swap_lanes<kDistance>(value, Lanes{}));
  }
}

// Adds to each lane of `before` the lanes of `value` that precede it, and returns their total.
template <int kDistance = 1>
NSR_INLINE float add_prefix_sums(Vec value, Vec& before) {
  if constexpr (kDistance == kLanes) {
    return value[0];
  } else {
    const Vec other_half = swap_lanes<kDistance>(value, Lanes{});
    before += (indices_from(0) & kDistance) != 0 ? other_half : Vec{};
    return add_prefix_sums<2 * kDistance>(value + other_half, before);
  }
}

// e^(scale x) for scale x <= 88, -inf included. Exactly 1 at 0 and exactly 0 below -87.7. The
// relative error is under 3e-7 + 2e-7 |scale x|.
NSR_INLINE Vec exp(Vec x, float scale = 1) {
  constexpr float kRounder = 0x1.8p23f + 127;  // leaves round(power) + 127 in the lowest bits
  const Vec power = max(x * (scale * 1.44269504f), splat(-127));
  const Vec rounded = power + kRounder;
  const Vec f = power - (rounded - kRounder), f2 = f * f;  // f is in [-1/2, 1/2]
  const Vec high =
      (1.32647272e-3f * f + 9.67151300e-3f) * f2 + (5.55073374e-2f * f + 2.40222421e-1f);
  const Vec two_to_f = high * f2 + (6.93146978e-1f * f + 1.0f);
  using Bits = uint32_t __attribute__((vector_size(4 * kLanes)));
  return two_to_f * (Vec)((Bits)rounded << 23);
}
NSR_INLINE float exp(float x) { return exp(splat(x))[0]; }

// ln x for normal x > 0, as k ln 2 + 2 atanh((m - 1) / (m + 1)) with x = m 2^k and m near 1.
NSR_INLINE Vec log(Vec x) {
  constexpr int32_t kRootOfHalf = 0x3f3504f3;
  const Ints offset = (Ints)x - kRootOfHalf;
  const Vec m = (Vec)((offset & 0x7fffff) + kRootOfHalf);
  const Vec s = (m - 1.0f) / (m + 1.0f), s2 = s * s;
  const Vec series = ((2.0f / 7 * s2 + 2.0f / 5) * s2 + 2.0f / 3) * s2 + 2.0f;
  return __builtin_convertvector(offset >> 23, Vec) * 0.693147181f + s * series;
}

// Transposes a 4 x 4 block of one matrix into another with the same row stride.
NSR_INLINE void transpose_block(const float* source, size_t stride, float* target) {
  using Four = float __attribute__((vector_size(16)));
  using Picks [[maybe_unused]] = int32_t __attribute__((vector_size(16)));
  Four rows[4];
  for (int k = 0; k < 4; ++k) __builtin_memcpy(&rows[k], source + k * stride, sizeof(Four));
  for (int round = 0; round < 2; ++round) {
    const Four a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    rows[0] = NSR_SHUFFLE(Picks, a, c, 0, 4, 1, 5);
    rows[1] = NSR_SHUFFLE(Picks, a, c, 2, 6, 3, 7);
    rows[2] = NSR_SHUFFLE(Picks, b, d, 0, 4, 1, 5);
    rows[3] = NSR_SHUFFLE(Picks, b, d, 2, 6, 3, 7);
  }
  for (int k = 0; k < 4; ++k) __builtin_memcpy(target + k * stride, &rows[k], sizeof(Four));
}

// While one exists, results too small to be normal become zero. Many x86 cores are a hundred
// times slower on them.
class FlushToZero {
#ifdef NSR_X86
 public:
  FlushToZero() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON); }
  ~FlushToZero() { _mm_setcsr(saved_); }

 private:
  const unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace nsr::NSR_TARGET
