// Merges two labellings of the core. Where they differ they form regions that share no link, so
// each region can take the better of its two versions. On a long document, where any one
// labelling is wrong somewhere, that gains far more than keeping the better whole.
#pragma once

#include "rows.hpp"

namespace nsr::NSR_TARGET {

class Fusion {
 public:
  // `unary` holds the scores of the core's variables, with their trees folded in.
  Fusion(const Graph& graph, const Topology& topology, const Rows& unary)
      : graph_(graph), topology_(topology), unary_(unary), in_region_(graph.variables()) {}

  // Copies into `best`, which is allowed, the regions where `candidate` scores higher, and undoes
  // the other regions in `candidate`. Returns whether `best` changed.
  bool merge(Span<int> component, Labels& candidate, Labels& best) {
    bool improved = false;
    for (const int start : component) {
      if (candidate[start] == best[start]) continue;
      const bool wins = collect_region(start, candidate, best) > 0;
      for (const int variable : region_) {
        best[variable] = candidate[variable] = wins ? candidate[variable] : best[variable];
        in_region_[variable] = false;
      }
      improved |= wins;
    }
    return improved;
  }

 private:
  // Returns what the candidate's version of the region gains.
  double collect_region(int start, const Labels& candidate, const Labels& best) {
    double gain = 0;
    region_.assign(1, start);
    in_region_[start] = true;
    for (size_t k = 0; k < region_.size(); ++k) {
      const int variable = region_[k];
      gain += double{unary_[variable][candidate[variable]]} - unary_[variable][best[variable]];
      for (const Arc arc : graph_.arcs(variable)) {
        const int other = arc.neighbour;
        if (!topology_.in_core(other)) continue;
        if (candidate[other] != best[other]) {
          if (!std::exchange(in_region_[other], true)) region_.push_back(other);
          if (other < variable) continue;  // counted from its other end
        }
        gain += double{graph_.pair_score(arc, candidate[variable], candidate[other])} -
                graph_.pair_score(arc, best[variable], best[other]);
      }
    }
    return gain;
  }

  const Graph& graph_;
  const Topology& topology_;
  const Rows& unary_;
  std::vector<int> region_;
  std::vector<char> in_region_;
};

}  // namespace nsr::NSR_TARGET
