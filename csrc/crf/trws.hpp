// Sequential tree-reweighted message passing on the core of a graph (Kolmogorov, 2006). A pass
// visits the variables in order or in reverse, and sends one message along each link.
//
// With share_i = 1 / max(earlier neighbours, later neighbours), a pass computes
//
//   belief_i       = unary_i + sum_j message_ji
//   message_ij(b)  = max_a [share_i belief_i(a) - message_ji(a) + table_ij(a, b)] - peak_ij
//
// for each j ahead of i. Up to a constant, any labelling's score is then a sum of one term for each
// such arc, [...] - message_ij(b), and one for each variable, the share of its belief that it did
// not send on. No labelling beats the sum of these terms' maxima.
#pragma once

#include "rows.hpp"
#include "semirings.hpp"

namespace nsr::NSR_TARGET {

struct Score {
  double total;
  double rounding;  // what float32 can blur: errors in the terms add up as a random walk does
};

template <class Edges>
class Trws {
 public:
  // `unary` holds the scores of the core's variables, with their trees folded in.
  Trws(const Graph& graph, const Topology& topology, const Rows& unary)
      : graph_(graph),
        topology_(topology),
        unary_(unary),
        shape_(graph.labels()),
        edges_(graph.labels()),
        beliefs_(graph.variables(), shape_.width),
        messages_(2 * graph.links().size(), shape_.width),
        scratch_(1, shape_.width),
        peaks_(2 * graph.links().size()),
        nodes_(graph.variables()) {}

  void start(Span<int> component) {
    component_ = component;
    arcs_.clear();
    for (const int variable : component) {
      Node& node = nodes_[variable];
      node.earlier = collect_arcs(variable, false);
      node.later = collect_arcs(variable, true);
      node.end = static_cast<int>(arcs_.size());
      node.share = 1.0f / std::max(node.later - node.earlier, node.end - node.later);
    }
    for (const Arc arc : arcs_) std::fill_n(messages_[arc.id], shape_.width, 0.0f);
    forward_ = false;
  }

  int64_t links() const { return static_cast<int64_t>(arcs_.size() / 2); }
  // As of the variable's visit in the last pass. The peak is 0.
  const float* belief(int variable) const { return beliefs_[variable]; }

  // Passes messages, each time in the direction opposite to the last.
  void pass() {
    forward_ = !forward_;
    for (int position = 0; position < component_.size(); ++position) {
      const int variable = visited(position);
      float* belief = beliefs_[variable];
      shape_.copy(unary_[variable], belief);
      for (const Arc arc : arcs(variable)) shape_.add(messages_[arc.reverse()], belief);
      shape_.normalise(belief);
      for (const Arc arc : ahead(variable)) {
        shape_.exclude(belief, nodes_[variable].share, messages_[arc.reverse()], scratch_[0]);
        edges_.template pass_through<MaxPlus>(graph_.table(arc), arc, scratch_[0],
                                              messages_[arc.id]);
        peaks_[arc.id] = shape_.normalise(messages_[arc.id]);
      }
    }
  }

  // Labels the variables against the direction of the last pass, each given those before it.
  void read_labels(Labels& labels) {
    float* scores = scratch_[0];
    for (int position = component_.size() - 1; position >= 0; --position) {
      const int variable = visited(position);
      shape_.copy(unary_[variable], scores);
      for (const Arc arc : behind(variable)) shape_.add(messages_[arc.reverse()], scores);
      for (const Arc arc : ahead(variable)) {
        edges_.add_slice(graph_.table(arc), arc, labels[arc.neighbour], scores);
      }
      labels[variable] = shape_.best_label(scores);
    }
  }

  // How far the last pass's bound lies above an allowed labelling. Summing each term's shortfall,
  // which is zero at its maximum, keeps rounding from piling up over a long document.
  double gap(const Labels& labels) const {
    double total = 0;
    for (const int variable : component_) {
      const int label = labels[variable];
      const float belief = beliefs_[variable][label], share = nodes_[variable].share;
      const int most = std::max(ahead(variable).size(), behind(variable).size());
      total -= (most - ahead(variable).size()) * share * belief;
      for (const Arc arc : ahead(variable)) {
        const int other = labels[arc.neighbour];
        const float sent = share * belief - messages_[arc.reverse()][label];
        const float reached = sent + graph_.pair_score(arc, label, other) - peaks_[arc.id];
        total += std::max(messages_[arc.id][other] - reached, 0.0f);
      }
    }
    return total;
  }

  Score score(const Labels& labels) const {
    double total = 0, squares = 0;
    const auto add = [&](double term) {
      total += term;
      squares += 1 + term * term;
    };
    for (const int variable : component_) {
      add(unary_[variable][labels[variable]]);
      for (const Arc arc : side(variable, true)) {
        add(graph_.pair_score(arc, labels[variable], labels[arc.neighbour]));
      }
    }
    return {total, 1e-6 * std::sqrt(squares)};
  }

 private:
  struct Node {
    int earlier, later, end;  // where its two runs of arcs_ start and stop
    float share;
  };

  // Appends the arcs to later, or to earlier, variables of the core, and returns where they start.
  int collect_arcs(int variable, bool later) {
    const int start = static_cast<int>(arcs_.size());
    for (const Arc arc : graph_.arcs(variable)) {
      if (topology_.in_core(arc.neighbour) && (arc.neighbour > variable) == later) {
        arcs_.push_back(arc);
      }
    }
    return start;
  }

  int visited(int position) const {
    return component_[forward_ ? position : component_.size() - 1 - position];
  }
  Span<Arc> run(int start, int stop) const { return {arcs_.data() + start, arcs_.data() + stop}; }
  Span<Arc> arcs(int variable) const { return run(nodes_[variable].earlier, nodes_[variable].end); }
  Span<Arc> side(int variable, bool later) const {
    const Node& node = nodes_[variable];
    return later ? run(node.later, node.end) : run(node.earlier, node.later);
  }
  Span<Arc> ahead(int variable) const { return side(variable, forward_); }
  Span<Arc> behind(int variable) const { return side(variable, !forward_); }

  const Graph& graph_;
  const Topology& topology_;
  const Rows& unary_;
  const RowShape shape_;
  const Edges edges_;
  Rows beliefs_;   // [variables, width], with a peak of 0
  Rows messages_;  // [arcs, width], from the arc's owner, with a peak of 0
  Rows scratch_;
  std::vector<float> peaks_;  // [arcs]
  std::vector<Node> nodes_;
  std::vector<Arc> arcs_;
  Span<int> component_{};
  bool forward_ = false;
};

}  // namespace nsr::NSR_TARGET
