// Improves a labelling of the core by solving one path at a time exactly, given all other labels.
// On a document, a path is a sentence or a part of one.
#pragma once

#include "rows.hpp"
#include "semirings.hpp"

namespace nsr::NSR_TARGET {

template <class Edges>
class PathAscent {
 public:
  // `unary` holds the scores of the core's variables, with their trees folded in.
  PathAscent(const Graph& graph, const Topology& topology, const Rows& unary)
      : graph_(graph),
        topology_(topology),
        unary_(unary),
        shape_(graph.labels()),
        edges_(graph.labels()),
        prefix_scores_(graph.variables(), shape_.width),
        message_(1, shape_.width),
        places_(graph.variables()) {}

  void add_component(Span<int> component) {
    for (const int variable : component) attach(variable);
  }

  // One round over the paths of a component that has been added. The score never falls.
  void improve(Span<int> component, Labels& labels) {
    for (const int variable : component) {
      if (places_[variable].is_last) solve_path_ending_at(variable, labels);
    }
  }

 private:
  struct Place {
    int path = -1;  // named by its first variable
    Arc to_previous{-1, 0};
    bool is_last = true;
  };

  // Continues the path of the variable's first earlier neighbour, unless that would close a loop.
  void attach(int variable) {
    Arc back{-1, 0};
    int contacts = 0;
    for (const Arc arc : graph_.arcs(variable)) {
      if (!topology_.in_core(arc.neighbour) || arc.neighbour > variable) continue;
      if (back.neighbour < 0) back = arc;
      contacts += places_[arc.neighbour].path == places_[back.neighbour].path;
    }
    if (contacts == 1 && places_[back.neighbour].is_last) {
      places_[variable] = {places_[back.neighbour].path, back, true};
      places_[back.neighbour].is_last = false;
    } else {
      places_[variable].path = variable;
    }
  }

  // Viterbi, from the path's last variable to its first and back.
  void solve_path_ending_at(int last, Labels& labels) {
    path_.clear();
    for (int variable = last; variable >= 0; variable = places_[variable].to_previous.neighbour) {
      float* scores = prefix_scores_[variable];
      shape_.copy(unary_[variable], scores);
      for (const Arc arc : graph_.arcs(variable)) {
        if (topology_.in_core(arc.neighbour) && places_[arc.neighbour].path != places_[last].path) {
          edges_.add_slice(graph_.table(arc), arc, labels[arc.neighbour], scores);
        }
      }
      if (!path_.empty()) {
        const Arc arc = places_[path_.back()].to_previous;
        edges_.template pass_through<MaxPlus>(graph_.table(arc), arc, prefix_scores_[path_.back()],
                                              message_[0]);
        shape_.add(message_[0], scores);
      }
      shape_.normalise(scores);
      path_.push_back(variable);
    }
    for (; !path_.empty(); path_.pop_back()) {
      float* scores = prefix_scores_[path_.back()];
      const Arc arc = places_[path_.back()].to_previous;
      if (arc.neighbour >= 0) {
        edges_.add_slice(graph_.table(arc), arc, labels[arc.neighbour], scores);
      }
      labels[path_.back()] = shape_.best_label(scores);
    }
  }

  const Graph& graph_;
  const Topology& topology_;
  const Rows& unary_;
  const RowShape shape_;
  const Edges edges_;
  Rows prefix_scores_;  // [variables, width]: the best score of the path so far, by label
  Rows message_;
  std::vector<Place> places_;
  std::vector<int> path_;
};

}  // namespace nsr::NSR_TARGET
