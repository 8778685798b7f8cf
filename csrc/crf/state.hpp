// A sampler's labelling, kept so that a variable's conditional scores are a sum of table rows.
#pragma once

#include "rows.hpp"

namespace nsr::NSR_TARGET {

template <class Edges>
class State {
 public:
  explicit State(const Graph& graph)
      : graph_(graph),
        shape_(graph.labels()),
        edges_(graph.labels()),
        unary_(padded_unary(graph, shape_)),
        transposed_(graph.links().size() * graph.table_size() + kOverread, 1),
        changed_at_(graph.variables()) {
    std::vector<int> slots(2 * graph.links().size());  // by arc
    neighbours_.reserve(slots.size());
    starts_.reserve(graph.variables() + 1);
    starts_.push_back(0);
    for (int variable = 0; variable < graph.variables(); ++variable) {
      for (const Arc arc : graph.arcs(variable)) {
        slots[arc.id] = static_cast<int>(neighbours_.size());
        neighbours_.push_back({table_from_owner(arc), nullptr, 0, arc.neighbour, arc.reverse()});
      }
      starts_.push_back(static_cast<int>(neighbours_.size()));
    }
    for (Neighbour& neighbour : neighbours_) {
      neighbour.opposite = slots[neighbour.opposite];
      neighbour.their_table = neighbours_[neighbour.opposite].table;
    }
    std::fill_n(transposed_[graph.links().size() * graph.table_size()], kOverread, 0.0f);
  }

  const Labels& labels() const { return labels_; }

  // The clock counts changes of a label.
  int64_t now() const { return clock_; }
  // When the variable, or a neighbour of it, last changed.
  int64_t changed_at(int variable) const { return changed_at_[variable]; }

  void reset(Labels labels) {
    labels_ = std::move(labels);
    for (int variable = 0; variable < graph_.variables(); ++variable) announce(variable);
  }

  NSR_INLINE void assign(int variable, int label) {
    if (labels_[variable] == label) return;
    labels_[variable] = label;
    announce(variable);
  }

  // [label of first, label of second], or null if the two are not neighbours.
  const float* table_between(Pair pair) const {
    for (int k = starts_[pair.first]; k < starts_[pair.first + 1]; ++k) {
      if (neighbours_[k].variable == pair.second) return neighbours_[k].table;
    }
    return nullptr;
  }

  // scores[a] = unary[variable, a] + sum over neighbours j, but `excluded`, of table[y_j, a]
  NSR_INLINE void condition(int variable, int excluded, float* scores) const {
    const float* unary = unary_[variable];
    const Span<Neighbour> neighbours{neighbours_.data() + starts_[variable],
                                     neighbours_.data() + starts_[variable + 1]};
    for_each_run(shape_.width, [&](auto count, int start) NSR_ALWAYS_INLINE {
      Vec sums[count()];
      for (int k = 0; k < count; ++k) sums[k] = load(unary + start + k * kLanes);
      for (const Neighbour& neighbour : neighbours) {
        if (neighbour.variable == excluded) continue;
        const auto slice = edges_.slice(neighbour.their_table, neighbour.label);
        for (int k = 0; k < count; ++k) sums[k] += slice.at(start + k * kLanes);
      }
      for (int k = 0; k < count; ++k) store(scores + start + k * kLanes, sums[k]);
    });
  }

 private:
  struct Neighbour {
    const float* table;        // [own label, the neighbour's label]
    const float* their_table;  // the other way round
    int label, variable;
    int opposite;  // where the neighbour lists this variable
  };

  const float* table_from_owner(Arc arc) {
    if (arc.from_first()) return graph_.table(arc);
    float* copy = transposed_[arc.link() * graph_.table_size()];
    edges_.transpose(graph_.table(arc), copy);
    return copy;
  }

  // Tells the neighbours of a new label. A document's dense tables outgrow the near caches, and
  // waiting for rows would take a third of a step, so they are fetched now.
  NSR_INLINE void announce(int variable) {
    const int64_t now = changed_at_[variable] = ++clock_;
    const int label = labels_[variable];
    for (int k = starts_[variable], end = starts_[variable + 1]; k < end; ++k) {
      const Neighbour& neighbour = neighbours_[k];
      neighbours_[neighbour.opposite].label = label;
      edges_.prefetch_slice(neighbour.table, label);
      changed_at_[neighbour.variable] = now;
    }
  }

  const Graph& graph_;
  const RowShape shape_;
  const Edges edges_;
  Rows unary_;       // [variables, width]
  Rows transposed_;  // [links * table]
  std::vector<Neighbour> neighbours_;
  std::vector<int> starts_;
  Labels labels_;
  int64_t clock_ = 0;
  std::vector<int64_t> changed_at_;
};

}  // namespace nsr::NSR_TARGET
