// From a window's token states to its unary scores and edge tables, in prediction.
#pragma once

#include "kernels.hpp"
#include "multiplier.hpp"
#include "simd/rows.hpp"

namespace nsr::NSR_TARGET {

class WindowScorer {
 public:
  WindowScorer(const Heads& heads, const float* states, int tokens)
      : heads_(heads),
        states_(states),
        tokens_(tokens),
        first_(tokens, heads.first.outputs),
        features_(tokens, heads.unary.inputs) {}

  void score(float* unary, const std::vector<EdgeScores>& groups) {
    const auto features = [&](int token) { return features_[token]; };
    multiplier_.apply(
        heads_.first, tokens_, [&](int token) { return state(token); },
        [&](int token) { return first_[token]; });
    const int own = heads_.first.outputs - 2 * heads_.groups[0].width();
    for (int token = 0; token < tokens_; ++token) {
      float* row = features_[token];
      const float* hidden = first_[token];
      for (int k = 0; k < own; ++k) row[k] = hidden[k] > 0 ? hidden[k] : 0;
      std::fill(row + own, row + heads_.unary.inputs, 0.0f);
    }
    score_edges(heads_.groups[0], groups[0], own,
                [&](int64_t token) { return first_[token] + own; });
    int offset = own + 2 * heads_.groups[0].width();
    for (size_t group = 1; group < groups.size(); ++group) {
      score_links(heads_.groups[group], groups[group], offset);
      offset += 2 * heads_.groups[group].width();
    }
    multiplier_.apply(heads_.unary, tokens_, features,
                      [&](int token) { return unary + size_t(token) * heads_.unary.outputs; });
  }

 private:
  const float* state(int64_t token) const { return states_ + token * heads_.first.inputs; }

  // Only some tokens have such an edge, and each of those is projected once.
  void score_links(const PairHead& head, const EdgeScores& edges, int offset) {
    std::vector<int> slots(tokens_, -1), linked;
    linked.reserve(tokens_);
    for (int k = 0; k < 2 * edges.count; ++k) {
      if (slots[edges.ends[k]] >= 0) continue;
      slots[edges.ends[k]] = static_cast<int>(linked.size());
      linked.push_back(static_cast<int>(edges.ends[k]));
    }
    Rows ends(linked.size(), head.ends.outputs);
    multiplier_.apply(
        head.ends, static_cast<int>(linked.size()), [&](int slot) { return state(linked[slot]); },
        [&](int slot) { return ends[slot]; });
    score_edges(head, edges, offset, [&](int64_t token) { return ends[slots[token]]; });
  }

  // `offset` is where the group's sums start among a token's features.
  template <class Ends>
  void score_edges(const PairHead& head, const EdgeScores& edges, int offset, Ends&& ends) {
    const int width = head.width();
    Rows hidden(edges.count, width);
    const auto hidden_row = [&](int edge) { return hidden[edge]; };
    if (head.larger.outputs) project_larger(head.larger, edges, hidden);
    for (int edge = 0; edge < edges.count; ++edge) {
      const int64_t first = edges.ends[2 * edge], second = edges.ends[2 * edge + 1];
      for (Units u{width, 0}; u.remain(); u.advance()) {
        Vec sum = u.get(ends(first), 0) + u.get(ends(second), 1);
        if (head.larger.outputs) sum += u.get(hidden[edge]);
        sum = max(sum, Vec{});
        u.put(hidden[edge], 0, sum);
        if (!heads_.folds_edges) continue;
        float *leaving = features_[first] + offset, *arriving = features_[second] + offset;
        u.put(leaving, 0, u.get(leaving, 0) + sum);
        u.put(arriving, 1, u.get(arriving, 1) + sum);
      }
    }
    multiplier_.apply(head.table, edges.count, hidden_row,
                      [&](int edge) { return edges.tables + size_t(edge) * head.table.outputs; });
  }

  void project_larger(const Linear& layer, const EdgeScores& edges, Rows& hidden) {
    Rows larger(Multiplier::kBlock, layer.inputs);
    multiplier_.apply(
        layer, edges.count,
        [&](int edge) {
          const float *x = state(edges.ends[2 * edge]), *y = state(edges.ends[2 * edge + 1]);
          float* row = larger[edge % Multiplier::kBlock];
          for (int k = 0; k < layer.inputs; ++k) row[k] = x[k] > y[k] ? x[k] : y[k];
          return row;
        },
        [&](int edge) { return hidden[edge]; });
  }

  const Heads& heads_;
  const float* const states_;
  const int tokens_;
  Rows first_;
  Rows features_;  // [tokens, the unary layer's inputs]
  Multiplier multiplier_;
};

inline void score(const Heads& heads, const float* states, int tokens, float* unary,
                  const std::vector<EdgeScores>& groups) {
  [[maybe_unused]] const FlushToZero flush;
  WindowScorer(heads, states, tokens).score(unary, groups);
}

}  // namespace nsr::NSR_TARGET
