// What training and prediction share of an LSTM over sequences of different lengths. With gates in
// PyTorch's order:  c = keep * c' + write * candidate,  h = show * tanh(c).
#pragma once

#include "simd/runs.hpp"

namespace nsr::NSR_TARGET {

// The parts of a token's row of memory, each as wide as the state. The first four are the gates.
enum Slot { kWrite, kKeep, kCandidate, kShow, kLastCell, kLastState };

NSR_INLINE Vec sigmoid(Vec x) {
  const Vec small = exp(-max(x, -x));
  // Adding x - x passes a NaN on, which exp would turn into 0.
  return (x > 0 ? splat(1) : small) / (1.0f + small) + (x - x);
}
NSR_INLINE Vec tanh(Vec x) { return 2.0f * sigmoid(2.0f * x) - 1.0f; }

// e^(-scale x), kept within e^-30 and e^30, so that a product of two still fits.
NSR_INLINE Vec falling_exp(Vec x, float scale = 1) {
  const Vec limit = splat(30 / scale), negated = max(-x, -limit);
  return exp(negated < limit ? negated : limit, scale);
}

// Sequences that take their steps together, longest first, so that ended ones drop off the end.
class Lockstep {
 public:
  static constexpr int kMost = 24;  // their sums stay in the cache, beside the weights

  static std::vector<Lockstep> all(const std::vector<int64_t>& lengths, bool reverse) {
    std::vector<std::pair<int64_t, int64_t>> sequences;  // length and first token
    int64_t start = 0;
    for (const int64_t length : lengths) {
      sequences.emplace_back(length, reverse ? start + length - 1 : start);
      start += length;
    }
    std::sort(sequences.rbegin(), sequences.rend());
    std::vector<Lockstep> batches((sequences.size() + kMost - 1) / kMost);
    for (size_t k = 0; k < sequences.size(); ++k) {
      Lockstep& batch = batches[k / kMost];
      batch.direction_ = reverse ? -1 : 1;
      std::tie(batch.lengths_[k % kMost], batch.firsts_[k % kMost]) = sequences[k];
    }
    return batches;
  }

  int64_t steps() const { return lengths_[0]; }
  int64_t length(int sequence) const { return lengths_[sequence]; }
  int active(int64_t step) const {
    int count = 0;
    while (count < kMost && lengths_[count] > step) ++count;
    return count;
  }
  size_t token(int sequence, int64_t step) const { return firsts_[sequence] + direction_ * step; }

 private:
  int64_t lengths_[kMost] = {}, firsts_[kMost] = {}, direction_ = 1;
};

}  // namespace nsr::NSR_TARGET
