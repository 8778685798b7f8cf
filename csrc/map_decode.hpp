// The labelling with the highest score, and a bound that proves it. Trees are folded into the core
// exactly, as in Viterbi's algorithm; each component of the core runs TRW-S until it is proved.
#pragma once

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
  static constexpr double kTolerance = 2.5e-7;  // about two float32 roundings a term
  static constexpr int kPassesBeforeSearch = 10;
  static constexpr int kAscentRounds = 10;
  // Message passing gives up when this many passes leave this much of the gap.
  static constexpr int kPatience = 40;
  static constexpr double kStalledShare = 0.99;

  bool is_proved() const { return bound_ - best_.total <= kTolerance * best_.size; }

  // Keeps the candidate if it is the best so far.
  bool offer(const Labels& candidate) {
    const Trws::Score score = trws_.score(candidate);
    if (!(score.total > best_.total)) return false;
    best_ = score;
    for (const int variable : component_) result_.labels[variable] = candidate[variable];
    return true;
  }

  void pass_messages(int64_t passes) {
    double earlier_gap = -kForbidden;
    for (int64_t pass = 1; pass <= passes && !is_proved(); ++pass) {
      trws_.pass();
      trws_.read_labels(candidate_);
      offer(candidate_);
      if (best_.total == kForbidden) {
        if (pass < std::min<int64_t>(kPassesBeforeSearch, passes)) continue;
        if (allowed_.empty()) allowed_ = any_allowed(graph_);
        offer(allowed_);
      }
      bound_ = std::min(bound_, best_.total + trws_.gap(result_.labels));
      if (pass % kPatience != 0) continue;
      if (bound_ - best_.total > kStalledShare * earlier_gap) return;
      earlier_gap = bound_ - best_.total;
    }
  }

  void ascend() {
    ascent_.add_component(component_);
    for (const int variable : component_) candidate_[variable] = result_.labels[variable];
    for (int round = 0; round < kAscentRounds; ++round) {
      ascent_.improve(component_, candidate_);
      if (!offer(candidate_)) return;
    }
  }

  const Graph& graph_;
  MapResult& result_;
  Trws trws_;
  PathAscent ascent_;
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
