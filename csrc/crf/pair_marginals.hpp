// The marginals of a link, for each kind of table: how often each of its numbers is expected to
// count in the score. They are p(a) p(b | a), with p(b | a) proportional to
// exp(second[b] + beta table[a, b]). So they sum to one and match the first variable's even where
// loopy messages have not settled.
#pragma once

#include "dense_edges.hpp"
#include "typed_edges.hpp"

namespace nsr::NSR_TARGET {

template <class Edges>
class PairMarginals;

template <>
class PairMarginals<DenseEdges> {
 public:
  explicit PairMarginals(int labels) : shape_(labels), edges_(labels), row_(1, shape_.width) {}

  // target += sign * the marginals. `log_first` holds log p(a).
  void add(const float* table, float beta, const float* log_first, const float* second, float sign,
           float* target) {
    float* row = row_[0];
    for (int a = 0; a < shape_.labels; ++a, target += shape_.labels) {
      const float first = exp(log_first[a]);
      if (first == 0) continue;
      shape_.copy(second, row);
      edges_.add_slice(table, kFromSecond, a, row, beta);
      const float peak = shape_.peak(row);
      if (peak == kForbidden) continue;
      const float scale = sign * first / shape_.exponentiate(row, peak, row);
      for (int b = 0; b < shape_.labels; ++b) target[b] += scale * row[b];
    }
  }

 private:
  const RowShape shape_;
  const DenseEdges edges_;
  Rows row_;
};

template <>
class PairMarginals<TypedEdges> {
 public:
  explicit PairMarginals(int labels)
      : shape_(labels), edges_(labels), table_({labels, true}), rows_(2, shape_.width) {}

  void add(const float* scores, float beta, const float* log_first, const float* second, float sign,
           float* target) {
    using namespace typed;
    // With first[a] = log p(a) - log sum_b exp(second[b] + table[a, b]),
    // p(a, b) = exp(first[a] + table[a, b] + second[b]).
    const float* table = table_.fill(scores, beta);
    float* first = rows_[0];
    edges_.pass_through<LogSum>(table, kFromSecond, second, first);
    for (int k = 0; k < shape_.width; k += kLanes) {
      const Vec sums = load(first + k);
      store(first + k, sums == kForbidden ? sums : load(log_first + k) - sums);
    }

    const Square same = load_square(table + kSame), other = load_square(table + kOther);
    const Vec leaving = first[0] + repeat_group(table + kFromOutside);
    Square same_sums{}, other_sums{};
    Vec leaving_sums{};
    const Vec all = edges_.visit_types<LogSum>(
        first, rows_[1], [&](int start, Vec own, Vec others) NSR_ALWAYS_INLINE {
          const Vec next = edges_.types_at<LogSum>(second, start);
          const Vec kept = add_pairs(own, same, next + edges_.bonuses(table, start), same_sums);
          add_pairs(others, other, next, other_sums);
          leaving_sums += exp(leaving + next);
          const Vec by_type = combine_lanes<SumTimes, 2>(kept);
          for (int lane = 0; lane < kLanes && start + lane + 1 < shape_.labels; lane += kPlaces) {
            target[kBonus + (start + lane) / kPlaces] += sign * by_type[lane];
          }
        });
    for (int p = 0; p < kPlaces; ++p) {
      add_groups(same_sums.rows[p], sign, target + kSame + kPlaces * p);
      add_groups(other_sums.rows[p], sign, target + kOther + kPlaces * p);
    }
    add_groups(leaving_sums, sign, target + kFromOutside);
    const Vec entering = exp(all + repeat_group(table + kToOutside) + second[0]);
    for (int p = 0; p < kPlaces; ++p) target[kToOutside + p] += sign * entering[p];
    target[kBothOutside] += sign * exp(first[0] + table[kBothOutside] + second[0]);
  }

 private:
  // sums[p, q] += exp(first[p] + square[p, q] + second[q]). Returns those terms, summed over p.
  static NSR_INLINE Vec add_pairs(Vec first, const Square& square, Vec second, Square& sums) {
    const Vec places[] = {spread<0>(first), spread<1>(first), spread<2>(first), spread<3>(first)};
    Vec total{};
    for (int p = 0; p < typed::kPlaces; ++p) {
      const Vec term = exp(places[p] + square.rows[p] + second);
      sums.rows[p] += term;
      total += term;
    }
    return total;
  }

  static NSR_INLINE void add_groups(Vec values, float sign, float* four) {
    for (int lane = 0; lane < kLanes; ++lane) four[lane % 4] += sign * values[lane];
  }

  const RowShape shape_;
  const TypedEdges edges_;
  ScaledTable table_;
  Rows rows_;
};

}  // namespace nsr::NSR_TARGET
