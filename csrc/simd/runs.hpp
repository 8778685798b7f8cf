// Arithmetic on runs of floats that have no padding.
#pragma once

#include "vector.hpp"

namespace nsr::NSR_TARGET {

__attribute__((noinline)) inline Vec load_part(const float* source, int count) {
  Vec value{};
  for (int k = 0; k < count && k < kLanes; ++k) value[k] = source[k];
  return value;
}

__attribute__((noinline)) inline void store_part(float* target, int count, Vec value) {
  for (int k = 0; k < count && k < kLanes; ++k) target[k] = value[k];
}

// One vector of a run of `width` floats. The last one may be short, and then ends in zeros.
struct Units {
  int width, first;

  bool remain() const { return first < width; }
  void advance() { first += kLanes; }

  // `slot` chooses among several runs in a row.
  NSR_ALWAYS_INLINE Vec get(const float* row, int slot = 0) const {
    row += size_t(slot) * width + first;
    if (__builtin_expect(first + kLanes <= width, true)) return load(row);
    return load_part(row, width - first);
  }
  NSR_ALWAYS_INLINE void put(float* row, int slot, Vec value) const {
    row += size_t(slot) * width + first;
    if (__builtin_expect(first + kLanes <= width, true)) return store(row, value);
    store_part(row, width - first, value);
  }
};

// The sum of (value - centre)^kPower.
template <int kPower>
inline float moment(const float* values, int count, float centre = 0) {
  Vec total{};
  for (Units u{count, 0}; u.remain(); u.advance()) {
    const Vec term = indices_from(u.first) < count ? u.get(values) - centre : Vec{};
    total += kPower == 2 ? term * term : term;
  }
  return sum_of(total);
}

}  // namespace nsr::NSR_TARGET
