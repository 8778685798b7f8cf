// Vector arithmetic on typed tables (table_layout.hpp), in O(K). dense_edges.hpp documents the
// interface.
//
// Less its first label, a row is a run of types with four places each. So every group of four
// lanes holds one type, and the 4 x 4 parts of a table act within groups.
#pragma once

#include "rows.hpp"
#include "semirings.hpp"
#include "simd/groups.hpp"

namespace nsr::NSR_TARGET {

class TypedEdges {
 public:
  static constexpr int kSlicesPerLogPass = 8;

  explicit TypedEdges(int labels) : shape_(labels), layout_{labels, true} {}

  struct Slice {
    Vec same, other, outside;  // by place, in the lanes that a row has them in
    int first_of_type;
    NSR_ALWAYS_INLINE Vec at(int label) const {
      const Ints labels = indices_from(label);
      return labels == 0 ? outside : ((labels - first_of_type) & ~3) == 0 ? same : other;
    }
  };
  NSR_ALWAYS_INLINE Slice slice(const float* table, int first_label) const {
    return slice_at<false>(table, first_label);
  }

  NSR_ALWAYS_INLINE void prefetch_slice(const float*, int) const {}

  void add_slice(const float* table, Arc arc, int neighbour_label, float* row,
                 float weight = 1) const {
    const Slice scores = arc.from_first() ? slice_at<true>(table, neighbour_label)
                                          : slice_at<false>(table, neighbour_label);
    for (int k = 0; k < shape_.width; k += kLanes) {
      store(row + k, load(row + k) + weight * scores.at(k));
    }
  }

  template <class Semiring>
  void pass_through(const float* table, Arc arc, const float* row, float* result) const {
    using namespace typed;
    const Vec zero = splat(Semiring::kZero), outside = splat(row[0]);
    Square same = load_square(table + kSame), other = load_square(table + kOther);
    Vec leaving = repeat_group(table + kFromOutside), entering = repeat_group(table + kToOutside);
    if (!arc.from_first()) {
      same = transposed(same);
      other = transposed(other);
      std::swap(leaving, entering);
    }
    const Vec from_outside = Semiring::times(outside, leaving);
    Vec later = zero;
    const Vec all =
        visit_types<Semiring>(row, result, [&](int start, Vec own, Vec others) NSR_ALWAYS_INLINE {
          const Vec kept = Semiring::times(multiply<Semiring>(own, same), bonuses(table, start));
          const Vec changed = Semiring::plus(multiply<Semiring>(others, other), from_outside);
          const Vec here =
              indices_from(start + 1) < shape_.labels ? Semiring::plus(kept, changed) : zero;
          if (start + kLanes < shape_.width) store(result + start + kLanes, shift_up(here, later));
          later = here;
        });
    const Vec to_outside =
        Semiring::plus(combine_lanes<Semiring, 2>(Semiring::times(all, entering)),
                       Semiring::times(outside, splat(table[kBothOutside])));
    store(result, shift_up(to_outside, later));
  }

  float peak(const float* table) const {
    using namespace typed;
    return std::max(peak_of(table + kSame, kOther - kSame) + best_bonus(table),
                    peak_of(table + kOther, kBonus - kOther));
  }

  void exponentiate(const float* table, float peak, float beta, float* weights) const {
    // The best bonus moves into `same`, so that neither of the two factors exceeds 1.
    const float best = best_bonus(table), shift = best == kForbidden ? 0 : best;
    const int size = static_cast<int>(layout_.size());
    for (int k = 0; k < size; k += kLanes) {
      const Ints cells = indices_from(k);
      const Vec offset = cells < typed::kOther   ? splat(best - peak)
                         : cells < typed::kBonus ? splat(-peak)
                                                 : splat(-shift);
      store(weights + k, exp(load(table + k) + offset, beta));
    }
    store(weights + size, Vec{});
  }

  void transpose(const float* table, float* result) const {
    std::fill_n(result, layout_.size(), 0.0f);
    layout_.add(table, true, result);
  }

  // The scores of labels start + 1, start + 2 and so on: whole types.
  template <class Semiring>
  NSR_ALWAYS_INLINE Vec types_at(const float* row, int start) const {
    const bool has_next = start + kLanes < shape_.width;
    return shift_down(load(row + start),
                      has_next ? load(row + start + kLanes) : splat(Semiring::kZero));
  }

  NSR_ALWAYS_INLINE Vec bonuses(const float* table, int start) const {
    return one_for_each_group(table + typed::kBonus + start / typed::kPlaces);
  }

  // Calls visit(start, own, others) on the row's types, from the last vector to the first.
  // `others` combines, for each place, all types but one's own. It is made of prefixes and
  // suffixes, since taking one's own from the total would cancel. Returns that total.
  // `scratch` is a row, of which a visit may overwrite what lies past `start`.
  template <class Semiring, class Visit>
  NSR_ALWAYS_INLINE Vec visit_types(const float* row, float* scratch, Visit&& visit) const {
    Vec total = splat(Semiring::kZero);
    int start = 0;
    for (; start + 1 < shape_.labels; start += kLanes) {
      store(scratch + start, total);
      total = Semiring::plus(total, types_at<Semiring>(row, start));
    }
    Vec rest = splat(Semiring::kZero);
    if constexpr (kLanes > 4) rest = swap_lanes<4 % kLanes>(total, Lanes{});
    if constexpr (kLanes > 8) {
      rest = Semiring::plus(rest, swap_lanes<8 % kLanes>(Semiring::plus(total, rest), Lanes{}));
    }
    total = Semiring::plus(total, rest);
    while ((start -= kLanes) >= 0) {
      const Vec own = types_at<Semiring>(row, start);
      visit(start, own, Semiring::plus(rest, load(scratch + start)));
      rest = Semiring::plus(rest, own);
    }
    return total;
  }

 private:
  // result[q] = (+)_p places[p] (x) square[p, q], in each group.
  template <class Semiring>
  static NSR_INLINE Vec multiply(Vec places, const Square& square) {
    return Semiring::plus(Semiring::plus(Semiring::times(spread<0>(places), square.rows[0]),
                                         Semiring::times(spread<1>(places), square.rows[1])),
                          Semiring::plus(Semiring::times(spread<2>(places), square.rows[2]),
                                         Semiring::times(spread<3>(places), square.rows[3])));
  }

  // Four scores, `stride` apart, each in the lanes of a row that have its place.
  static NSR_INLINE Vec by_place(const float* scores, int stride) {
    const Ints places = indices_from(-1) & 3;
    return places < 2 ? (places == 0 ? splat(scores[0]) : splat(scores[stride]))
                      : (places == 2 ? splat(scores[2 * stride]) : splat(scores[3 * stride]));
  }

  // The slice at a label of the second variable if kColumn, else of the first.
  template <bool kColumn>
  static NSR_INLINE Slice slice_at(const float* table, int label) {
    using namespace typed;
    if (label == 0) {
      const Vec places = by_place(table + (kColumn ? kToOutside : kFromOutside), 1);
      return {places, places, splat(table[kBothOutside]), 1};
    }
    const int type = (label - 1) >> 2, place = (label - 1) & 3;
    const int offset = kColumn ? place : kPlaces * place, stride = kColumn ? kPlaces : 1;
    return {by_place(table + kSame + offset, stride) + table[kBonus + type],
            by_place(table + kOther + offset, stride),
            splat(table[(kColumn ? kFromOutside : kToOutside) + place]), label - place};
  }

  float best_bonus(const float* table) const {
    return peak_of(table + typed::kBonus, layout_.types());
  }

  const RowShape shape_;
  const TableLayout layout_;
};

}  // namespace nsr::NSR_TARGET
