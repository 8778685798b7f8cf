// Steele, Lea and Flood's SplitMix64. Unlike <random>'s distributions, it is the same everywhere.
#pragma once

#include <cstdint>

namespace nsr {

class Random {
 public:
  // Hashed, so that seeds which differ by the increment do not give shifted copies of one stream.
  explicit Random(uint64_t seed) : state_(mix(seed)) {}

  // An independent stream.
  Random split() { return Random(next()); }
  // In [0, 1).
  float uniform() { return static_cast<float>(static_cast<int32_t>(next() >> 40)) * 0x1p-24f; }
  // In [0, count).
  int below(int count) { return static_cast<int>((next() >> 32) * uint64_t(count) >> 32); }

 private:
  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

  uint64_t state_;
};

}  // namespace nsr
