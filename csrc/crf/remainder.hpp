// What remains of a component of the core once some labels are ruled out: a graph of the variables
// that still have a choice, with the settled ones folded into their neighbours' unary scores.
#pragma once

#include "rows.hpp"

namespace nsr::NSR_TARGET {

template <class Edges>
class Remainder {
 public:
  // `open` has a row of unary scores for each variable of the component, in its order, with at
  // least one label allowed. Writes the settled variables' labels into `labels`.
  Remainder(const Graph& graph, const Topology& topology, Span<int> component, const Rows& open,
            Labels& labels)
      : layout_(graph.layout()) {
    const RowShape shape(graph.labels());
    const Edges edges(graph.labels());
    for (int k = 0; k < component.size(); ++k) {
      labels[component[k]] = shape.best_label(open[k]);
      if (shape.count_above(open[k], kForbidden) == 1) continue;
      variables_.push_back(component[k]);
    }
    Rows row(1, shape.width);
    for (int k = 0; k < component.size(); ++k) {
      const int variable = component[k], own = index_of(variable);
      shape.copy(open[k], row[0]);
      for (const Arc arc : graph.arcs(variable)) {
        if (!topology.in_core(arc.neighbour)) continue;
        const int other = index_of(arc.neighbour);
        if (own >= 0 && other < 0) {
          edges.add_slice(graph.table(arc), arc, labels[arc.neighbour], row[0]);
        } else if (own >= 0 && arc.from_first()) {
          endpoints_.insert(endpoints_.end(), {own, other});
          tables_.insert(tables_.end(), graph.table(arc), graph.table(arc) + layout_.size());
        } else if (other < 0 && arc.from_first()) {
          constant_ += graph.pair_score(arc, labels[variable], labels[arc.neighbour]);
        }
      }
      if (own >= 0) {
        unary_.insert(unary_.end(), row[0], row[0] + shape.labels);
      } else {
        constant_ += open[k][labels[variable]];
      }
    }
  }

  GraphArrays arrays() const {
    return {static_cast<int>(variables_.size()),
            static_cast<int>(endpoints_.size() / 2),
            layout_,
            unary_.data(),
            endpoints_.data(),
            tables_.data()};
  }
  // What the settled variables score among themselves.
  double constant() const { return constant_; }

  void write_back(const Labels& solution, Labels& labels) const {
    for (size_t k = 0; k < variables_.size(); ++k) labels[variables_[k]] = solution[k];
  }

 private:
  int index_of(int variable) const {
    const auto found = std::lower_bound(variables_.begin(), variables_.end(), variable);
    return found != variables_.end() && *found == variable ? int(found - variables_.begin()) : -1;
  }

  const TableLayout layout_;
  std::vector<int> variables_;  // ascending
  std::vector<float> unary_, tables_;
  std::vector<int64_t> endpoints_;
  double constant_ = 0;
};

}  // namespace nsr::NSR_TARGET
