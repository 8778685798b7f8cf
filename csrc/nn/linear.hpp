// A linear layer for prediction, with its weights packed once in the order that they are read.
//
// In integers, each input row is scaled to 12 bits and each output's weights to at most 16, so that
// no sum can leave 32 bits. The sums are exact, and a row's result depends on that row alone.
#pragma once

#include "simd/prelude.hpp"

namespace nsr {

enum class Arithmetic { kFloats, kIntegers, kIntegersWithVnni };

struct Matrix {
  const float* values;
  int rows, columns;
};

struct Linear {
  static constexpr int kLargestInput = 2047;

  Linear() = default;
  // `weights` is [outputs, inputs], and `lanes` the width of the vectors that will multiply.
  Linear(Matrix weights, const float* bias, int lanes, Arithmetic arithmetic);

  int pairs() const { return (inputs + 1) / 2; }

  int inputs = 0, outputs = 0;
  Arithmetic arithmetic = Arithmetic::kFloats;
  // A panel is two vectors of outputs. Only one of the two arrays is filled.
  AlignedVector<float> floats;      // [panels, inputs, panel]
  AlignedVector<int16_t> integers;  // [panels, pairs of inputs, panel, 2]
  std::vector<float> bias, steps;   // [panels, panel]; a step is what 1 is worth in `integers`
};

}  // namespace nsr
