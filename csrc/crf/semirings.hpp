// The ways to combine scores along an edge: for the best labelling, and for sums over all.
#pragma once

#include "simd/vector.hpp"

namespace nsr::NSR_TARGET {

struct MaxPlus {
  static constexpr float kZero = kForbidden;
  static NSR_INLINE Vec plus(Vec a, Vec b) { return max(a, b); }
  static NSR_INLINE Vec times(Vec a, Vec b) { return a + b; }
};

struct SumTimes {
  static constexpr float kZero = 0;
  static NSR_INLINE Vec plus(Vec a, Vec b) { return a + b; }
  static NSR_INLINE Vec times(Vec a, Vec b) { return a * b; }
};

// SumTimes on logarithms: many times slower, but nothing underflows.
struct LogSum {
  static constexpr float kZero = kForbidden;
  static NSR_INLINE Vec plus(Vec a, Vec b) {
    const Vec larger = max(a, b), smaller = a > b ? b : a;
    return larger + log(1.0f + exp(smaller == kForbidden ? smaller : smaller - larger));
  }
  static NSR_INLINE Vec times(Vec a, Vec b) { return a + b; }
};

// Combines, in every lane, each run of 2 kDistance lanes.
template <class Semiring, int kDistance = kLanes / 2>
NSR_INLINE Vec combine_lanes(Vec value) {
  if constexpr (kDistance == 0) {
    return value;
  } else {
    return combine_lanes<Semiring, kDistance / 2>(
        Semiring::plus(value, swap_lanes<kDistance>(value, Lanes{})));
  }
}

}  // namespace nsr::NSR_TARGET
