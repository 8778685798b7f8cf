// Vector arithmetic on dense tables, in O(L^2). The algorithms are templates over this interface,
// which typed_edges.hpp also has.
//
// Tables are not padded. Loading a table's row brings along the start of the next one, and the
// padding of the row that it is added to cancels that.
#pragma once

#include "rows.hpp"
#include "semirings.hpp"

namespace nsr::NSR_TARGET {

class DenseEdges {
 public:
  // Up to this many labels, summing their slices one by one beats a pass in logarithms.
  static constexpr int kSlicesPerLogPass = std::numeric_limits<int>::max();

  explicit DenseEdges(int labels) : shape_(labels), size_(size_t(labels) * labels) {}

  // The scores of the second variable's labels with one label of the first.
  struct Slice {
    const float* scores;
    NSR_ALWAYS_INLINE Vec at(int label) const { return load(scores + label); }
  };
  NSR_ALWAYS_INLINE Slice slice(const float* table, int first_label) const {
    return {table + size_t(first_label) * shape_.labels};
  }

  NSR_ALWAYS_INLINE void prefetch_slice(const float* table, int first_label) const {
    const float* scores = slice(table, first_label).scores;
    __builtin_prefetch(scores);
    __builtin_prefetch(scores + shape_.width / 2);
    __builtin_prefetch(scores + shape_.width - 1);
  }

  // row[a] += weight * the score of the owner's label a with the neighbour's label.
  void add_slice(const float* table, Arc arc, int neighbour_label, float* row,
                 float weight = 1) const {
    if (!arc.from_first()) return shape_.add(slice(table, neighbour_label).scores, row, weight);
    for (int a = 0; a < shape_.labels; ++a) {
      row[a] += weight * table[size_t(a) * shape_.labels + neighbour_label];
    }
  }

  // result[b] = (+)_a row[a] (x) table[a, b], for the owner's labels a and the neighbour's b.
  // Both rows are padded with the semiring's zero.
  template <class Semiring>
  void pass_through(const float* table, Arc arc, const float* row, float* result) const {
    const int labels = shape_.labels, width = shape_.width;
    const Vec zero = splat(Semiring::kZero);
    if (arc.from_first()) {
      for_each_run(width, [&](auto count, int start) NSR_ALWAYS_INLINE {
        Vec totals[count()];
        for (Vec& total : totals) total = zero;
        const float* cells = table + start;
        for (int a = 0; a < labels; ++a, cells += labels) {
          for (int k = 0; k < count; ++k) {
            totals[k] =
                Semiring::plus(totals[k], Semiring::times(splat(row[a]), load(cells + k * kLanes)));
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
        total = Semiring::plus(total, Semiring::times(load(row + k), load(table + k)));
      }
      result[b] = combine_lanes<Semiring>(total)[0];
    }
  }

  // No pair of labels scores more.
  float peak(const float* table) const { return peak_of(table, size_); }

  // The table of exp(beta (score - peak)), for SumTimes. A vector of zeros follows it.
  void exponentiate(const float* table, float peak, float beta, float* weights) const {
    for (size_t k = 0; k < size_; k += kLanes) {
      store(weights + k, exp(load(table + k) - peak, beta));
    }
    store(weights + size_, Vec{});
  }

  // The table of the edge that runs the other way.
  void transpose(const float* table, float* result) const {
    const size_t labels = shape_.labels, blocked = labels / 4 * 4;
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

 private:
  const RowShape shape_;
  const size_t size_;
};

}  // namespace nsr::NSR_TARGET
