// Where an edge's table keeps the score of each pair of labels. There are two kinds of table.
//
// A dense one has a cell for each of the L x L pairs.
//
// A typed one is for L = 1 + 4 K labels. Label 0 is the outside, and label 1 + 4 k + p is type k at
// place p. It has 41 + K numbers:
//
//   score(a, b) = same[p(a), p(b)] + bonus[k]   if both have the type k
//                 other[p(a), p(b)]             if they have different types
//                 from_outside[p(b)], to_outside[p(a)] or both_outside
#pragma once

#include <cstddef>

namespace nsr {

namespace typed {
constexpr int kPlaces = 4;
// Where each part of the table starts.
constexpr int kSame = 0, kOther = 16, kFromOutside = 32, kToOutside = 36, kBothOutside = 40,
              kBonus = 41;
}  // namespace typed

// The one or two numbers of a table whose sum is a pair's score.
struct Cell {
  int main, bonus = -1;

  bool operator==(Cell other) const { return main == other.main && bonus == other.bonus; }
  float read(const float* table) const {
    return bonus < 0 ? table[main] : table[main] + table[bonus];
  }
  // The same in a table of exponentiated scores.
  float weight(const float* table) const {
    return bonus < 0 ? table[main] : table[main] * table[bonus];
  }
  void add(float value, float* table) const {
    table[main] += value;
    if (bonus >= 0) table[bonus] += value;
  }
};

struct TableLayout {
  int labels;
  bool is_typed;

  int types() const { return labels / typed::kPlaces; }
  size_t size() const { return is_typed ? typed::kBonus + types() : size_t(labels) * labels; }

  Cell cell(int first, int second) const {
    using namespace typed;
    if (!is_typed) return {first * labels + second};
    const int p = (first - 1) & 3, q = (second - 1) & 3, type = (first - 1) >> 2;
    if (first == 0) return {second == 0 ? kBothOutside : kFromOutside + q};
    if (second == 0) return {kToOutside + p};
    if (type == (second - 1) >> 2) return {kSame + kPlaces * p + q, kBonus + type};
    return {kOther + kPlaces * p + q};
  }

  // target += source, which if `flipped` is the table of an edge that runs the other way.
  void add(const float* source, bool flipped, float* target) const {
    using namespace typed;
    if (!flipped) return add_run(source, size(), target);
    if (!is_typed) return add_transposed(source, labels, target);
    add_transposed(source + kSame, kPlaces, target + kSame);
    add_transposed(source + kOther, kPlaces, target + kOther);
    add_run(source + kToOutside, kPlaces, target + kFromOutside);
    add_run(source + kFromOutside, kPlaces, target + kToOutside);
    add_run(source + kBothOutside, 1 + types(), target + kBothOutside);
  }

 private:
  static void add_run(const float* source, size_t count, float* target) {
    for (size_t k = 0; k < count; ++k) target[k] += source[k];
  }
  static void add_transposed(const float* source, size_t side, float* target) {
    for (size_t a = 0; a < side; ++a) {
      for (size_t b = 0; b < side; ++b) target[a * side + b] += source[b * side + a];
    }
  }
};

}  // namespace nsr
