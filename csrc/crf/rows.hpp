// Rows of scores, one for each label, padded with -inf to a whole number of vectors.
#pragma once

#include "kernels.hpp"
#include "simd/rows.hpp"

namespace nsr::NSR_TARGET {

// Calls body(count, start) on runs of vectors that cover `width` floats. The count is a
// compile-time constant, so that the body's accumulators stay in registers for any width.
template <class Body>
NSR_INLINE void for_each_run(int width, Body&& body) {
  int start = 0;
  for (; width - start > 5 * kLanes; start += 5 * kLanes) {
    body(std::integral_constant<int, 5>{}, start);
  }
  switch ((width - start) / kLanes) {
    case 1:
      return body(std::integral_constant<int, 1>{}, start);
    case 2:
      return body(std::integral_constant<int, 2>{}, start);
    case 3:
      return body(std::integral_constant<int, 3>{}, start);
    case 4:
      return body(std::integral_constant<int, 4>{}, start);
    default:
      return body(std::integral_constant<int, 5>{}, start);
  }
}

// The arithmetic on rows of one size.
struct RowShape {
  explicit RowShape(int labels) : labels(labels), width((labels + kLanes - 1) / kLanes * kLanes) {}

  void copy(const float* source, float* target) const {
    for (int k = 0; k < width; k += kLanes) store(target + k, load(source + k));
  }

  // Copies scores that have no padding.
  void pad(const float* scores, float* row) const {
    const int whole = width - kLanes;
    for (int k = 0; k < whole; k += kLanes) store(row + k, load(scores + k));
    Vec rest = splat(kForbidden);
    for (int a = whole; a < labels; ++a) rest = indices_from(whole) == a ? splat(scores[a]) : rest;
    store(row + whole, rest);
  }

  void add(const float* source, float* target, float weight = 1) const {
    for (int k = 0; k < width; k += kLanes) {
      store(target + k, load(target + k) + weight * load(source + k));
    }
  }

  void scale(const float* source, float factor, float* target) const {
    for (int k = 0; k < width; k += kLanes) store(target + k, factor * load(source + k));
  }

  // weights = exp(beta (row - peak)). Returns their sum.
  float exponentiate(const float* row, float peak, float* weights, float beta = 1) const {
    Vec total{};
    for (int k = 0; k < width; k += kLanes) {
      const Vec weight = exp(load(row + k) - peak, beta);
      store(weights + k, weight);
      total += weight;
    }
    return sum_of(total);
  }

  int count_above(const float* row, float least) const {
    Vec counts{};
    for (int k = 0; k < width; k += kLanes) counts += load(row + k) > least ? splat(1) : Vec{};
    return static_cast<int>(sum_of(counts));
  }

  float peak(const float* row) const {
    Vec best = load(row);
    for (int k = kLanes; k < width; k += kLanes) best = max(best, load(row + k));
    return max_of(best);
  }

  // The first label with the highest score.
  int best_label(const float* row) const {
    const float best = peak(row);
    Vec negated = splat(1.0f - labels);
    for (int k = 0; k < width; k += kLanes) {
      const Vec here = __builtin_convertvector(-indices_from(k), Vec);
      negated = load(row + k) == best ? max(negated, here) : negated;
    }
    return -static_cast<int>(max_of(negated));
  }

  // Subtracts the row's peak and returns it. Throws if every label is forbidden.
  float normalise(float* row) const {
    const float best = peak(row);
    if (best == kForbidden) throw_nothing_allowed();
    for (int k = 0; k < width; k += kLanes) store(row + k, load(row + k) - best);
    return best;
  }

  // result = share * belief - message. A label that the belief forbids is in no allowed labelling,
  // so it stays forbidden, and -inf never meets the subtraction.
  void exclude(const float* belief, float share, const float* message, float* result) const {
    for (int k = 0; k < width; k += kLanes) {
      const Vec whole = load(belief + k);
      store(result + k, share * whole - (whole == kForbidden ? Vec{} : load(message + k)));
    }
  }

  const int labels, width;
};

inline float peak_of(const float* table, size_t size) {
  Vec peaks = splat(kForbidden);
  size_t k = 0;
  for (; k + kLanes <= size; k += kLanes) peaks = max(peaks, load(table + k));
  const Vec rest = indices_from(0) < static_cast<int>(size - k) ? load(table + k) : peaks;
  return max_of(max(peaks, rest));
}

// Room for a table times a number.
class ScaledTable {
 public:
  explicit ScaledTable(TableLayout layout) : size_(layout.size()), scores_(size_ + kOverread) {}

  const float* fill(const float* table, float factor) {
    for (size_t k = 0; k < size_; ++k) scores_[k] = factor * table[k];
    return scores_.data();
  }

 private:
  const size_t size_;
  std::vector<float> scores_;
};

inline Rows padded_unary(const Graph& graph, RowShape shape) {
  Rows rows(graph.variables(), shape.width);
  for (int variable = 0; variable < graph.variables(); ++variable) {
    shape.pad(graph.unary(variable), rows[variable]);
  }
  return rows;
}

}  // namespace nsr::NSR_TARGET
