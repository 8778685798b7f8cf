// The labelling with the highest score, and a bound that proves it. Trees are folded into the core
// exactly, as in Viterbi's algorithm, and each component of the core runs TRW-S.
//
// Its beliefs also bound what any labelling with a given label can score, which rules out most
// labels after a few passes. The few variables that stay undecided are decoded as a smaller graph.
// Where the bound stops falling, decoding branches on one of them.
#pragma once

#include "fusion.hpp"
#include "path_ascent.hpp"
#include "remainder.hpp"
#include "trws.hpp"

namespace nsr::NSR_TARGET {

// A graph's place in the search that a component of the caller's graph began.
struct Branch {
  int max_sweeps;
  int depth = 0;
  int64_t* work = nullptr;    // the messages that this search may still send
  double floor = kForbidden;  // labellings that score no more than this are of no interest
};

template <class Edges>
MapResult decode_branch(const Graph& graph, Branch branch);

template <class Edges>
class CoreDecoder {
 public:
  CoreDecoder(const Graph& graph, const Topology& topology, const Rows& unary, MapResult& result)
      : graph_(graph),
        topology_(topology),
        unary_(unary),
        shape_(graph.labels()),
        result_(result),
        trws_(graph, topology, unary),
        fusion_(graph, topology, unary),
        candidate_(graph.variables()) {}

  // Returns the bound.
  double decode(Span<int> component, Branch branch) {
    component_ = component;
    branch_ = branch;
    best_ = {kForbidden, 0};
    bound_ = earlier_bound_ = -kForbidden;
    trws_.start(component);
    if (!branch_.work) {
      own_work_ = (branch.max_sweeps - 1) * (kWorkPerLink * trws_.links() + kLeastWork);
      branch_.work = &own_work_;
    }
    pass_messages(2 * int64_t{branch.max_sweeps});
    if (!is_settled() && branch.depth == 0) ascend();
    result_.gap += std::max(bound_ - best_.total, 0.0);
    result_.optimal &= is_settled();
    return std::max(bound_, best_.total);
  }

 private:
  static constexpr int kPassesBeforeSearch = 10;
  static constexpr int kAscentRounds = 10;
  // Message passing has stalled when this many passes leave this much of the gap.
  static constexpr int kPatience = 6;
  static constexpr double kStalledShare = 0.8;
  // For each sweep allowed, the search may send this many messages.
  static constexpr int64_t kWorkPerLink = 16, kLeastWork = 20'000;
  static constexpr int kMostDepth = 100;

  double to_beat() const { return std::max(best_.total, branch_.floor); }
  bool is_settled() const {
    return best_.total != kForbidden && bound_ - to_beat() <= best_.rounding;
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
    for (int64_t pass = 1; pass <= passes; ++pass) {
      trws_.pass();
      *branch_.work -= trws_.links();
      trws_.read_labels(candidate_);
      take_candidate();
      if (best_.total == kForbidden) {
        if (pass < std::min<int64_t>(kPassesBeforeSearch, passes)) continue;
        if (allowed_.empty()) allowed_ = any_allowed(graph_);
        copy(allowed_, candidate_);
        take_candidate();
      }
      earlier_bound_ = bound_;
      bound_ = std::min(bound_, best_.total + trws_.gap(result_.labels));
      if (is_settled()) return;
      const bool may_search = *branch_.work > 0 && branch_.depth < kMostDepth;
      if (may_search && pass > 1 && 4 * count_undecided() <= 3 * component_.size()) {
        return search(false);
      }
      if (pass % kPatience != 0 && pass < passes) continue;
      const double gap = bound_ - to_beat();
      const bool stalled = gap > kStalledShare * std::exchange(earlier_gap, gap) || pass == passes;
      if (stalled && may_search) return search(true);
      if (stalled && branch_.depth > 0) return;
    }
  }

  // A belief says how far below the bound a labelling with that label must stay. It was computed
  // during the last pass, so the bound that holds for it is the one from the pass before.
  float least_useful_belief() const {
    return static_cast<float>(to_beat() - earlier_bound_ - 10 * best_.rounding);
  }

  int count_undecided() const {
    const float least = least_useful_belief();
    int count = 0;
    for (const int variable : component_) {
      count += shape_.count_above(trws_.belief(variable), least) > 1;
    }
    return count;
  }

  // The position of the variable that has the most links for the narrowest lead of its best label.
  int most_undecided(const Rows& open) const {
    int chosen = 0;
    float most = 0;
    for (int k = 0; k < component_.size(); ++k) {
      if (shape_.count_above(open[k], kForbidden) < 2) continue;
      const float* belief = trws_.belief(component_[k]);
      const int best = shape_.best_label(belief);
      float runner_up = kForbidden;
      for (int a = 0; a < shape_.labels; ++a) {
        if (a != best) runner_up = std::max(runner_up, belief[a]);
      }
      const float doubt = graph_.arcs(component_[k]).size() / (0.1f - runner_up);
      if (doubt > most) chosen = k, most = doubt;
    }
    return chosen;
  }

  // Decodes what the beliefs leave open, as one graph or as two branches.
  void search(bool split) {
    const float least = least_useful_belief();
    Rows open(component_.size(), shape_.width);
    for (int k = 0; k < component_.size(); ++k) {
      const float *belief = trws_.belief(component_[k]), *unary = unary_[component_[k]];
      for (int a = 0; a < shape_.width; a += kLanes) {
        store(open[k] + a, load(belief + a) > least ? load(unary + a) : splat(kForbidden));
      }
    }
    double bound = to_beat();
    if (split) {
      const int position = most_undecided(open);
      const int label = shape_.best_label(trws_.belief(component_[position]));
      Rows others(1, shape_.width);
      shape_.copy(open[position], others[0]);
      std::fill_n(open[position], shape_.width, kForbidden);
      std::swap(open[position][label], others[0][label]);
      bound = std::max(bound, decode_remainder(open));
      shape_.copy(others[0], open[position]);
    }
    bound_ = std::min(bound_, std::max(bound, decode_remainder(open)));
  }

  // Takes the best labelling among the open labels if it is an improvement, and returns its bound.
  double decode_remainder(const Rows& open) {
    for (int k = 0; k < component_.size(); ++k) {
      if (shape_.peak(open[k]) == kForbidden) return kForbidden;
    }
    const Remainder<Edges> remainder(graph_, topology_, component_, open, candidate_);
    if (remainder.constant() == kForbidden) return kForbidden;
    *branch_.work -= trws_.links();
    try {
      const Graph graph(remainder.arrays());
      const MapResult found = decode_branch<Edges>(
          graph,
          {branch_.max_sweeps, branch_.depth + 1, branch_.work, to_beat() - remainder.constant()});
      remainder.write_back(found.labels, candidate_);
      const double score = trws_.score(candidate_).total;
      take_candidate();
      return found.optimal ? std::min(score + found.gap, to_beat()) : score + found.gap;
    } catch (const NothingAllowed&) {
      return kForbidden;
    } catch (const std::invalid_argument&) {  // too hard to satisfy, or sums out of range
      *branch_.work = 0;
      return bound_;
    }
  }

  void ascend() {
    if (!ascent_) ascent_.emplace(graph_, topology_, unary_);
    ascent_->add_component(component_);
    copy(result_.labels, candidate_);
    for (int round = 0; round < kAscentRounds; ++round) {
      ascent_->improve(component_, candidate_);
      if (!take_candidate()) return;
    }
  }

  const Graph& graph_;
  const Topology& topology_;
  const Rows& unary_;
  const RowShape shape_;
  MapResult& result_;
  Trws<Edges> trws_;
  std::optional<PathAscent<Edges>> ascent_;
  Fusion fusion_;
  Labels candidate_;
  Labels allowed_;  // of the whole graph; searched for only if message passing finds none
  Span<int> component_{};
  Branch branch_{};
  int64_t own_work_ = 0;
  Score best_{};
  double bound_ = 0, earlier_bound_ = 0;
};

// With a floor, `optimal` says that no labelling beats both it and the result.
template <class Edges>
MapResult decode_branch(const Graph& graph, Branch branch) {
  const RowShape shape(graph.labels());
  const Edges edges(graph.labels());
  const Topology topology(graph);
  Rows unary = padded_unary(graph, shape), message(1, shape.width);
  double decided = 0;  // the most that the parts decoded so far can score
  // unary[parent, b] += max_a unary[variable, a] + table[a, b]
  for (const auto [variable, arc] : topology.branches()) {
    edges.template pass_through<MaxPlus>(graph.table(arc), arc, unary[variable], message[0]);
    decided += shape.normalise(message[0]);
    shape.add(message[0], unary[arc.neighbour]);
  }

  MapResult result{Labels(graph.variables()), 0, true};
  std::vector<Span<int>> loops;
  for (int index = 0; index < topology.components(); ++index) {
    const Span<int> component = topology.component(index);
    if (component.size() > 1) {
      loops.push_back(component);
    } else {
      decided += shape.normalise(unary[component[0]]);
      result.labels[component[0]] = shape.best_label(unary[component[0]]);
    }
  }
  if (!loops.empty()) {
    CoreDecoder<Edges> core(graph, topology, unary, result);
    for (const Span<int>& component : loops) {
      Branch part = branch;
      part.floor = &component == &loops.back() ? branch.floor - decided : kForbidden;
      decided += core.decode(component, part);
    }
  }

  for (size_t k = topology.branches().size(); k-- > 0;) {
    const auto [variable, arc] = topology.branches()[k];
    edges.add_slice(graph.table(arc), arc, result.labels[arc.neighbour], unary[variable]);
    result.labels[variable] = shape.best_label(unary[variable]);
  }
  return result;
}

template <class Edges>
MapResult map_decode(const Graph& graph, int max_sweeps) {
  return decode_branch<Edges>(graph, {max_sweeps});
}

}  // namespace nsr::NSR_TARGET
