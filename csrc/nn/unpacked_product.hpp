// Products of a few rows with a matrix that training changes at every step. Packing it, as BLAS
// would, takes longer than the product.
#pragma once

#include "linear.hpp"
#include "simd/vector.hpp"

namespace nsr::NSR_TARGET {

// Lanes with bit kBit clear take sums of two lanes of `a`, and the others of `b`.
template <int kBit>
NSR_INLINE Vec merge_sums(Vec a, Vec b) {
  const Ints takes_b = (indices_from(0) & kBit) != 0;
  return (takes_b ? b : a) + swap_lanes<kBit>(takes_b ? a : b, Lanes{});
}

// The sums of four vectors, in lanes 0 to 3.
NSR_INLINE Vec four_sums(const Vec (&parts)[4]) {
  Vec sums = merge_sums<2>(merge_sums<1>(parts[0], parts[1]), merge_sums<1>(parts[2], parts[3]));
  if constexpr (kLanes > 4) sums += swap_lanes<4 % kLanes>(sums, Lanes{});
  if constexpr (kLanes > 8) sums += swap_lanes<8 % kLanes>(sums, Lanes{});
  return sums;
}

// Up to kInputs inputs times the four rows of `matrix` from `first` on: 12 sums, in registers.
template <int kInputs = 3>
NSR_INLINE void multiply_tile(const float* const* inputs, int count, const Matrix& matrix,
                              int first, float* product) {
  if constexpr (kInputs > 1) {
    if (count < kInputs) return multiply_tile<kInputs - 1>(inputs, count, matrix, first, product);
  }
  const int outputs = std::min(4, matrix.rows - first);
  const float* rows[4];
  for (int j = 0; j < 4; ++j) {
    rows[j] = matrix.values + size_t(first + std::min(j, outputs - 1)) * matrix.columns;
  }
  Vec parts[kInputs][4] = {};
  const int whole = matrix.columns / kLanes * kLanes;
  for (int k = 0; k < whole; k += kLanes) {
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) {
      const Vec weights = load(rows[j] + k);
#pragma GCC unroll 3
      for (int r = 0; r < kInputs; ++r) parts[r][j] += load(inputs[r] + k) * weights;
    }
  }
#pragma GCC unroll 3
  for (int r = 0; r < kInputs; ++r) {
    Vec sums = four_sums(parts[r]);
    for (int k = whole; k < matrix.columns; ++k) {
      sums += inputs[r][k] * Vec{rows[0][k], rows[1][k], rows[2][k], rows[3][k]};
    }
    float* target = product + size_t(r) * matrix.rows + first;
    if (outputs == 4) {
      __builtin_memcpy(target, &sums, 4 * sizeof(float));
    } else {
      for (int j = 0; j < outputs; ++j) target[j] = sums[j];
    }
  }
}

// product[r, j] = inputs[r] . matrix[j], for r < count.
inline void multiply(const float* const* inputs, int count, const Matrix& matrix, float* product) {
  for (int first = 0; first < matrix.rows; first += 4) {
    for (int r = 0; r < count; r += 3) {
      multiply_tile(inputs + r, count - r, matrix, first, product + size_t(r) * matrix.rows);
    }
  }
}

}  // namespace nsr::NSR_TARGET
