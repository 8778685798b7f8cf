#include "linear.hpp"

namespace nsr {
namespace {

// The finest step at which the weights fit in 16 bits, and their sum with any input in 32.
float step_for(const float* weights, int count) {
  float largest = 0;
  double total = 0;
  for (int k = 0; k < count; ++k) {
    largest = std::max(largest, std::abs(weights[k]));
    total += std::abs(weights[k]);
  }
  // Half of the room is left for rounding.
  const double room = INT32_MAX / Linear::kLargestInput / 2;
  return static_cast<float>(std::max({largest / 32000.0, total / room, 1e-30}));
}

}  // namespace

Linear::Linear(Matrix weights, const float* given_bias, int lanes, Arithmetic arithmetic)
    : inputs(weights.columns), outputs(weights.rows), arithmetic(arithmetic) {
  const size_t panel = 2 * lanes, padded = (outputs + panel - 1) / panel * panel;
  bias.resize(padded);
  std::copy_n(given_bias, outputs, bias.begin());
  if (arithmetic == Arithmetic::kFloats) {
    floats.resize(padded * inputs);
  } else {
    integers.resize(padded * 2 * pairs());
    steps.resize(padded);
  }
  for (size_t output = 0; output < size_t(outputs); ++output) {
    const float* row = weights.values + output * inputs;
    const size_t lane = output % panel, first = output - lane;
    if (arithmetic == Arithmetic::kFloats) {
      for (int k = 0; k < inputs; ++k) floats[first * inputs + k * panel + lane] = row[k];
      continue;
    }
    const float scale = 1 / (steps[output] = step_for(row, inputs));
    int16_t* target = integers.data() + 2 * (first * pairs() + lane);
    for (int k = 0; k < inputs; ++k) {
      target[k / 2 * 2 * panel + k % 2] = int16_t(row[k] * scale + std::copysign(0.5f, row[k]));
    }
  }
}

}  // namespace nsr
