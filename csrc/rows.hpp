// Rows of scores, one for each label, padded with -inf to a whole number of vectors.
//
// Tables are not padded. Loading a table's row brings along the start of the next one, and the
// padding of the row that it is added to cancels that.
#pragma once

#include "simd.hpp"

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

struct MaxPlus {
  static constexpr float kZero = kForbidden;
  static NSR_INLINE Vec accumulate(Vec total, Vec a, Vec b) { return max(total, a + b); }
  static NSR_INLINE float reduce(Vec total) { return max_of(total); }
};

struct SumTimes {
  static constexpr float kZero = 0;
  static NSR_INLINE Vec accumulate(Vec total, Vec a, Vec b) { return total + a * b; }
  static NSR_INLINE float reduce(Vec total) { return sum_of(total); }
};

// The arithmetic on rows of one size.
struct RowShape {
  explicit RowShape(int labels) : labels(labels), width((labels + kLanes - 1) / kLanes * kLanes) {}

  void copy(const float* source, float* target) const {
    for (int k = 0; k < width; k += kLanes) store(target + k, load(source + k));
  }

  void add(const float* source, float* target) const {
    for (int k = 0; k < width; k += kLanes) store(target + k, load(target + k) + load(source + k));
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

  // row[a] += the score, in the arc's table, of the owner's label a with the neighbour's label.
  void add_slice(const float* table, Arc arc, int neighbour_label, float* row) const {
    if (!arc.from_first()) return add(table + size_t(neighbour_label) * labels, row);
    for (int a = 0; a < labels; ++a) row[a] += table[size_t(a) * labels + neighbour_label];
  }

  // result[b] = (+)_a row[a] (x) table[a, b], for the owner's labels a and the neighbour's b.
  // Both rows are padded with the semiring's zero.
  template <class Semiring>
  void pass_through(const float* table, Arc arc, const float* row, float* result) const {
    const Vec zero = splat(Semiring::kZero);
    if (arc.from_first()) {
      for_each_run(width, [&](auto count, int start) NSR_ALWAYS_INLINE {
        Vec totals[count()];
        for (Vec& total : totals) total = zero;
        const float* cells = table + start;
        for (int a = 0; a < labels; ++a, cells += labels) {
          for (int k = 0; k < count; ++k) {
            totals[k] = Semiring::accumulate(totals[k], splat(row[a]), load(cells + k * kLanes));
          }
        }
        for (int k = 0; k < count; ++k, start += kLanes) {
          store(result + start, indices_from(start) < labels ? totals[k] : zero);
        }
      });
      return;
    }
    store(result + width - kLanes, zero);
    for (int b = 0; b < labels; ++b, table += labels) {
      Vec total = zero;
      for (int k = 0; k < width; k += kLanes) {
        total = Semiring::accumulate(total, load(row + k), load(table + k));
      }
      result[b] = Semiring::reduce(total);
    }
  }

  const int labels, width;
};

// An uninitialised [count, width] array.
class Rows {
 public:
  Rows(size_t count, size_t width) : width_(width), storage_(new float[count * width + kLanes]) {
    const size_t misalignment = reinterpret_cast<uintptr_t>(storage_.get()) % sizeof(Vec);
    data_ = storage_.get() + (sizeof(Vec) - misalignment) / sizeof(float);
  }

  float* operator[](size_t index) { return data_ + index * width_; }
  const float* operator[](size_t index) const { return data_ + index * width_; }

 private:
  size_t width_;
  std::unique_ptr<float[]> storage_;
  float* data_;
};

inline float table_peak(const float* table, size_t size) {
  Vec peaks = splat(kForbidden);
  size_t k = 0;
  for (; k + kLanes <= size; k += kLanes) peaks = max(peaks, load(table + k));
  const Vec rest = indices_from(0) < static_cast<int>(size - k) ? load(table + k) : peaks;
  return max_of(max(peaks, rest));
}

inline void transpose(const float* table, size_t labels, float* result) {
  const size_t blocked = labels / 4 * 4;
  for (size_t b = 0; b < blocked; b += 4) {
    for (size_t a = 0; a < blocked; a += 4) {
      transpose_block(table + a * labels + b, labels, result + b * labels + a);
    }
  }
  for (size_t b = blocked; b < labels; ++b) {
    for (size_t a = 0; a < labels; ++a) {
      result[b * labels + a] = table[a * labels + b];
      result[a * labels + b] = table[b * labels + a];
    }
  }
}

inline Rows padded_unary(const Graph& graph, RowShape shape) {
  Rows rows(graph.variables(), shape.width);
  for (int variable = 0; variable < graph.variables(); ++variable) {
    store(rows[variable] + shape.width - kLanes, splat(kForbidden));
    std::copy_n(graph.unary(variable), shape.labels, rows[variable]);
  }
  return rows;
}

}  // namespace nsr::NSR_TARGET
