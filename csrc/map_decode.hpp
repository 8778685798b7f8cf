// The labelling with the highest score, and a bound that proves it. Trees are folded into the core
// exactly, as in Viterbi's algorithm; each component of the core runs TRW-S until it is proved.
#pragma once

#include "fusion.hpp"
#include "path_ascent.hpp"
#include "trws.hpp"

namespace nsr::NSR_TARGET {

class CoreDecoder {
 public:
  CoreDecoder(const Graph& graph, const Topology& topology, const Rows& unary, MapResult& result)
      : graph_(graph),
        result_(result),
        trws_(graph, topology, unary),
        ascent_(graph, topology, unary),
        fusion_(graph, topology, unary),
        candidate_(graph.variables()) {}

  void decode(Span<int> component, int max_sweeps) {
    component_ = component;
    best_ = {kForbidden, 0};
    bound_ = -kForbidden;
    trws_.start(component);
    pass_messages(2 * int64_t{max_sweeps});
    if (!is_proved()) ascend();
    result_.gap += std::max(bound_ - best_.total, 0.0);
    result_.optimal &= is_proved();
  }

 private:
  static constexpr int kPassesBeforeSearch = 10;
  static constexpr int kAscentRounds = 10;
  // Message passing gives up when this many passes leave this much of the gap.
  static constexpr int kPatience = 40;
  static constexpr double kStalledShare = 0.99;

  bool is_proved() const {
    return best_.total != kForbidden && bound_ - best_.total <= best_.rounding;
  }

  void copy(const Labels& source, Labels& target) const {
    for (const int variable : component_) target[variable] = source[variable];
  }

  // Keeps what is good in the candidate. Returns whether the result changed.
  bool take_candidate() {
    if (best_.total == kForbidden) {
      copy(candidate_, result_.labels);
    } else if (!fusion_.merge(component_, candidate_, result_.labels)) {
      return false;
    }
    best_ = trws_.score(result_.labels);
    return true;
  }

  void pass_messages(int64_t passes) {
    double earlier_gap = -kForbidden;
    for (int64_t pass = 1; pass <= passes && !is_proved(); ++pass) {
      trws_.pass();
      trws_.read_labels(candidate_);
      take_candidate();
      if (best_.total == kForbidden) {
        if (pass < std::min<int64_t>(kPassesBeforeSearch, passes)) continue;
        if (allowed_.empty()) allowed_ = any_allowed(graph_);
        copy(allowed_, candidate_);
        take_candidate();
      }
      bound_ = std::min(bound_, best_.total + trws_.gap(result_.labels));
      if (pass % kPatience != 0) continue;
      if (bound_ - best_.total > kStalledShare * earlier_gap) return;
      earlier_gap = bound_ - best_.total;
    }
  }

  void ascend() {
    ascent_.add_component(component_);
    copy(result_.labels, candidate_);
    for (int round = 0; round < kAscentRounds; ++round) {
      ascent_.improve(component_, candidate_);
      if (!take_candidate()) return;
    }
  }

  const Graph& graph_;
  MapResult& result_;
  Trws trws_;
  PathAscent ascent_;
  Fusion fusion_;
  Labels candidate_;
  Labels allowed_;  // of the whole graph; searched for only if message passing finds none
  Span<int> component_{};
  Trws::Score best_{};
  double bound_ = 0;
};

inline MapResult map_decode(const Graph& graph, int max_sweeps) {
  const RowShape shape(graph.labels());
  const Topology topology(graph);
  Rows unary = padded_unary(graph, shape), message(1, shape.width);
  // unary[parent, b] += max_a unary[variable, a] + table[a, b]
  for (const auto [variable, arc] : topology.branches()) {
    shape.pass_through<MaxPlus>(graph.table(arc), arc, unary[variable], message[0]);
    shape.normalise(message[0]);
    shape.add(message[0], unary[arc.neighbour]);
  }

  MapResult result{Labels(graph.variables()), 0, true};
  std::optional<CoreDecoder> core;
  if (topology.has_loops()) core.emplace(graph, topology, unary, result);
  for (int index = 0; index < topology.components(); ++index) {
    const Span<int> component = topology.component(index);
    if (component.size() > 1) {
      core->decode(component, max_sweeps);
    } else {
      shape.normalise(unary[component[0]]);
      result.labels[component[0]] = shape.best_label(unary[component[0]]);
    }
  }

  for (size_t k = topology.branches().size(); k-- > 0;) {
    const auto [variable, arc] = topology.branches()[k];
    shape.add_slice(graph.table(arc), arc, result.labels[arc.neighbour], unary[variable]);
    result.labels[variable] = shape.best_label(unary[variable]);
  }
  return result;
}

}  // namespace nsr::NSR_TARGET
