// Applies packed linear layers (linear.hpp) to rows. A tile of a few rows by one panel of outputs
// stays in registers while the inputs pass.
#pragma once

#include "linear.hpp"
#include "simd/integers.hpp"
#include "simd/runs.hpp"

namespace nsr::NSR_TARGET {

class Multiplier {
 public:
  static constexpr int kBlock = 24;  // rows that share one pass over the weights

  // For r < count, writes the layer's outputs for the row input(r) to the row output(r).
  template <class Input, class Output>
  void apply(const Linear& layer, int count, Input&& input, Output&& output) {
    for (int first = 0; first < count; first += kBlock) {
      const int rows = std::min(kBlock, count - first);
      for (int r = 0; r < rows; ++r) {
        inputs_[r] = input(first + r);
        outputs_[r] = output(first + r);
      }
      apply_block(layer, rows);
    }
  }

 private:
  static constexpr int kPanel = 2 * kLanes;
  // Integers need a register for each product too. With only 16, six rows would spill a sum.
  template <Arithmetic kKind>
  static constexpr int kTile = kKind == Arithmetic::kFloats || kLanes == 16 ? 6 : 4;

  void apply_block(const Linear& layer, int rows) {
    if (layer.arithmetic == Arithmetic::kFloats) return tiles<Arithmetic::kFloats>(layer, rows);
    quantise(layer.inputs, rows);
    if constexpr (kMayHaveVnni) {
      constexpr Arithmetic kVnni = Arithmetic::kIntegersWithVnni;
      if (layer.arithmetic == kVnni) return tiles<kVnni>(layer, rows);
    }
    tiles<Arithmetic::kIntegers>(layer, rows);
  }

  void quantise(int width, int rows) {
    stride_ = (width + kLanes - 1) / kLanes * kLanes;
    if (integers_.size() < kBlock * stride_) integers_.resize(kBlock * stride_);
    for (int r = 0; r < rows; ++r) {
      const float* row = inputs_[r];
      Vec highest = splat(1e-20f), lowest{};
      for (Units u{width, 0}; u.remain(); u.advance()) {
        const Vec value = u.get(row);
        highest = max(highest, value);
        lowest = lowest < value ? lowest : value;
      }
      steps_[r] = max_of(max(highest, -lowest)) / Linear::kLargestInput;
      const float scale = 1 / steps_[r];
      int16_t* target = integers_.data() + r * stride_;
      for (Units u{width, 0}; u.remain(); u.advance()) {
        store_rounded(target + u.first, u.get(row) * scale);
      }
    }
  }

  template <Arithmetic kKind>
  void tiles(const Linear& layer, int rows) {
    for (int output = 0; output < layer.outputs; output += kPanel) {
      for (int row = 0; row < rows; row += kTile<kKind>) {
        if (layer.outputs - output > kLanes) {
          tile<kKind, 2>(layer, row, rows - row, output);
        } else {
          tile<kKind, 1>(layer, row, rows - row, output);
        }
      }
    }
  }

  template <Arithmetic kKind, int kVectors, int kRows = kTile<kKind>>
  void tile(const Linear& layer, int row, int rows, int output) {
    if constexpr (kRows > 1) {
      if (rows < kRows) return tile<kKind, kVectors, kRows - 1>(layer, row, rows, output);
    }
    using Sum = std::conditional_t<kKind == Arithmetic::kFloats, Vec, Ints>;
    Sum sums[kRows][kVectors] = {};
    if constexpr (kKind == Arithmetic::kFloats) {
      const float* weights = layer.floats.data() + size_t(output) * layer.inputs;
      for (int k = 0; k < layer.inputs; ++k, weights += kPanel) {
#pragma GCC unroll 6
        for (int r = 0; r < kRows; ++r) {
          const Vec input = splat(inputs_[row + r][k]);
          for (int v = 0; v < kVectors; ++v) sums[r][v] += input * load(weights + v * kLanes);
        }
      }
    } else {
      const int16_t* weights = layer.integers.data() + size_t(output) * 2 * layer.pairs();
      const int16_t *pairs = integers_.data() + row * stride_, *end = pairs + 2 * layer.pairs();
      for (; pairs < end; pairs += 2, weights += 2 * kPanel) {
#pragma GCC unroll 6
        for (int r = 0; r < kRows; ++r) {
          const Ints input = splat_pair(pairs + r * stride_);
          for (int v = 0; v < kVectors; ++v) {
            sums[r][v] = add_products<kKind == Arithmetic::kIntegersWithVnni>(
                sums[r][v], input, load_pairs(weights + 2 * v * kLanes));
          }
        }
      }
    }
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v) {
        const int first = output + v * kLanes;
        Vec result = __builtin_convertvector(sums[r][v], Vec);
        if constexpr (kKind != Arithmetic::kFloats) {
          result *= load(layer.steps.data() + first) * steps_[row + r];
        }
        Units{layer.outputs, first}.put(outputs_[row + r], 0, result + load(&layer.bias[first]));
      }
    }
  }

  const float* inputs_[kBlock];
  float* outputs_[kBlock];
  std::vector<int16_t> integers_;  // [rows, stride]
  size_t stride_ = 0;
  float steps_[kBlock];  // what 1 is worth in each row of `integers_`
};

}  // namespace nsr::NSR_TARGET
