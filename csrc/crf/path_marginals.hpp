// How sure a labelling's labels along a path are, given its labels at the far ends of the path's
// other links. That is the forward-backward algorithm, and so is exact. Unlike belief propagation
// on the loops, it cannot settle on a different labelling than the decoder did.
#pragma once

#include "rows.hpp"
#include "semirings.hpp"

namespace nsr::NSR_TARGET {

template <class Edges>
class PathMarginals {
 public:
  PathMarginals(const Graph& graph, const Labels& labels, const Paths& paths)
      : graph_(graph),
        labels_(labels),
        paths_(paths),
        shape_(graph.labels()),
        edges_(graph.labels()),
        nodes_(longest(paths), shape_.width),
        suffixes_(longest(paths), shape_.width),
        weights_(longest(paths), graph.table_size() + kLanes),
        rows_(2, shape_.width),
        steps_(longest(paths)) {}

  void run(View view, PathValues values) {
    for (size_t k = 0; k + 1 < paths_.starts.size(); ++k) {
      path_ = {paths_.stops.data() + paths_.starts[k], paths_.stops.data() + paths_.starts[k + 1]};
      // Scores that contradict each other by about 60 underflow. They are then read more warmly.
      float beta = static_cast<float>(1 / view.temperature);
      while (!solve(beta, view.shared_links, values)) {
        if ((beta /= 2) == 0) throw std::invalid_argument("The labelling is forbidden.");
      }
    }
  }

 private:
  static constexpr float kSmallestSum = 1e-25f;
  static constexpr float kWarmest = 0.01f;  // a beta at which a weight of 0 is no underflow

  static size_t longest(const Paths& paths) {
    int most = 0;
    for (size_t k = 1; k < paths.starts.size(); ++k) {
      most = std::max(most, paths.starts[k] - paths.starts[k - 1]);
    }
    return most;
  }

  // nodes[t] = exp(beta (the unary scores + the slices of the links that leave the path))
  bool weigh_node(int t, float beta, bool shared_links) {
    const int variable = path_[t].variable;
    const int before = t > 0 ? path_[t - 1].onward.link() : -1;
    const int after = t + 1 < path_.size() ? path_[t].onward.link() : -1;
    const int others = graph_.arcs(variable).size() - (before >= 0) - (after >= 0);
    float* row = nodes_[t];
    shape_.pad(graph_.unary(variable), row);
    for (const Arc arc : graph_.arcs(variable)) {
      if (arc.link() == before || arc.link() == after) continue;
      edges_.add_slice(graph_.table(arc), arc, labels_[arc.neighbour], row,
                       shared_links ? 1.0f / others : 1.0f);
    }
    const float peak = shape_.peak(row);
    return peak != kForbidden && shape_.exponentiate(row, peak, row, beta) > 0;
  }

  // result = a * b. Returns its sum.
  float product(const float* a, const float* b, float* result) const {
    Vec total{};
    for (int k = 0; k < shape_.width; k += kLanes) {
      const Vec value = load(a + k) * load(b + k);
      store(result + k, value);
      total += value;
    }
    return sum_of(total);
  }

  // result = a * b, scaled to a sum of 1. False if that sum was too small to trust.
  bool normalised_product(const float* a, const float* b, float* result) const {
    const float total = product(a, b, result);
    shape_.scale(result, 1 / std::max(total, kSmallestSum), result);
    return total > kSmallestSum;
  }

  bool solve(float beta, bool shared_links, PathValues values) {
    const int last = path_.size() - 1;
    float *row = rows_[0], *message = rows_[1];
    std::fill_n(suffixes_[last], shape_.width, 1.0f);
    for (int t = last; t >= 0; --t) {
      if (!weigh_node(t, beta, shared_links)) return false;
      if (t == 0) break;
      if (!normalised_product(nodes_[t], suffixes_[t], row)) return false;
      const auto [previous, arc] = path_[t - 1];
      const float* table = graph_.table(arc);
      const float peak = edges_.peak(table);
      if (peak == kForbidden) return false;
      edges_.exponentiate(table, peak, beta, weights_[t]);
      edges_.template pass_through<SumTimes>(weights_[t], {previous, arc.reverse()}, row,
                                             suffixes_[t - 1]);
      const int from = labels_[previous], to = labels_[arc.neighbour];
      const float taken = graph_.cell(arc, from, to).weight(weights_[t]) * row[to];
      steps_[t] = taken > 0 ? taken / suffixes_[t - 1][from] : 0;
    }
    std::fill_n(message, shape_.width, 1.0f);
    for (int t = 0; t <= last; ++t) {
      const int variable = path_[t].variable;
      if (t > 0) {
        edges_.template pass_through<SumTimes>(weights_[t], path_[t - 1].onward, row, message);
      }
      if (!normalised_product(message, nodes_[t], row)) return false;
      const float total = product(row, suffixes_[t], message);
      if (total < kSmallestSum) return false;
      values.own[variable] = message[labels_[variable]] / total;
      values.given_previous[variable] = t > 0 ? steps_[t] : values.own[variable];
      // The sums can be sound though the labelling's own weight has underflowed on the way.
      const float least = std::min(values.own[variable], values.given_previous[variable]);
      if (least < kSmallestSum && beta > kWarmest) return false;
      if (!values.all) continue;
      shape_.scale(message, 1 / total, message);
      std::copy_n(message, shape_.labels, values.all + size_t(variable) * shape_.labels);
    }
    return true;
  }

  const Graph& graph_;
  const Labels& labels_;
  const Paths& paths_;
  const RowShape shape_;
  const Edges edges_;
  Span<Paths::Stop> path_{};
  Rows nodes_;     // [stops, width]
  Rows suffixes_;  // [stops, width]: the weight of the rest of the path, by this stop's label
  Rows weights_;   // [stops, table]: of the link from the stop before
  Rows rows_;
  std::vector<float> steps_;
};

template <class Edges>
void path_marginals(const Graph& graph, const Labels& labels, const Paths& paths, View view,
                    PathValues values) {
  [[maybe_unused]] const FlushToZero flush;
  PathMarginals<Edges>(graph, labels, paths).run(view, values);
}

}  // namespace nsr::NSR_TARGET
