// An exact draw from p(a, b), proportional to exp(beta (first[a] + second[b] + table[a, b])), for
// each kind of table. It keeps the current labels if the uniform number u is below their
// probability.
#pragma once

#include "categorical.hpp"
#include "dense_edges.hpp"
#include "typed_edges.hpp"

namespace nsr::NSR_TARGET {

struct PairScores {
  const float *first, *second, *table;
  float beta;
};

struct DrawnPair {
  Pair labels;
  float stay;  // the probability of the labels that it started from
};

template <class Edges>
class PairDraw;

// Weighs all L x L pairs.
template <>
class PairDraw<DenseEdges> {
 public:
  explicit PairDraw(int labels) : shape_(labels), joint_(labels * shape_.width) {}

  DrawnPair draw(const PairScores& scores, Pair current, float u, Random&) {
    const int width = shape_.width;
    for (int a = 0; a < shape_.labels; ++a) {
      const float* row = scores.table + size_t(a) * shape_.labels;
      const float first = scores.first[a];
      for (int k = 0; k < width; k += kLanes) {
        store(joint_.scores() + a * width + k, first + load(scores.second + k) + load(row + k));
      }
    }
    joint_.weigh(scores.beta, current.first * width + current.second);
    const int cell = joint_.pick(u * joint_.total());
    return {{cell / width, cell % width}, joint_.own() / joint_.total()};
  }

 private:
  const RowShape shape_;
  Categorical joint_;
};

// Draws a from its marginal, which is one message away, and then b given a.
template <>
class PairDraw<TypedEdges> {
 public:
  explicit PairDraw(int labels)
      : shape_(labels),
        edges_(labels),
        table_({labels, true}),
        row_(1, shape_.width),
        first_(shape_.width),
        second_(shape_.width) {}

  DrawnPair draw(const PairScores& scores, Pair current, float u, Random& random) {
    shape_.scale(scores.second, scores.beta, row_[0]);
    edges_.pass_through<LogSum>(table_.fill(scores.table, scores.beta), kFromSecond, row_[0],
                                first_.scores());
    shape_.add(scores.first, first_.scores(), scores.beta);
    first_.weigh(1, current.first);
    weigh_second(scores, current.first, current.second);
    const float first_stays = first_.own() / first_.total();
    const float stay = first_stays * second_.own() / second_.total();
    if (u < stay) return {current, stay};

    const float only_second_moves = first_stays * second_.others() / second_.total();
    const float moves = only_second_moves + first_.others() / first_.total();
    if (random.uniform() * moves <= only_second_moves) {
      return {{current.first, second_.pick_other(random.uniform() * second_.others())}, stay};
    }
    const int first = first_.pick_other(random.uniform() * first_.others());
    weigh_second(scores, first, kUnknown);
    return {{first, second_.pick(random.uniform() * second_.total())}, stay};
  }

 private:
  void weigh_second(const PairScores& scores, int first, int current) {
    shape_.copy(scores.second, second_.scores());
    edges_.add_slice(scores.table, kFromSecond, first, second_.scores());
    second_.weigh(scores.beta, current == kUnknown ? shape_.best_label(second_.scores()) : current);
  }

  const RowShape shape_;
  const TypedEdges edges_;
  ScaledTable table_;
  Rows row_;
  Categorical first_, second_;
};

}  // namespace nsr::NSR_TARGET
