#include "topology.hpp"

#include <algorithm>
#include <numeric>

namespace nsr {

Topology::Topology(const Graph& graph) : in_core_(graph.variables(), true) {
  remove_leaves(graph);
  group_core(graph);
}

void Topology::remove_leaves(const Graph& graph) {
  std::vector<int> degrees(graph.variables());
  for (int variable = 0; variable < graph.variables(); ++variable) {
    degrees[variable] = graph.arcs(variable).size();
  }
  branches_.reserve(graph.variables());
  for (int start = 0; start < graph.variables(); ++start) {
    for (int leaf = start; degrees[leaf] == 1;) {
      const Span<Arc> arcs = graph.arcs(leaf);
      const Arc arc =
          *std::find_if(arcs.begin(), arcs.end(), [&](Arc a) { return in_core(a.neighbour); });
      branches_.push_back({leaf, arc});
      in_core_[leaf] = false;
      degrees[leaf] = 0;
      leaf = arc.neighbour;
      --degrees[leaf];
    }
  }
}

void Topology::group_core(const Graph& graph) {
  std::vector<int> component_of(graph.variables(), -1), pending;
  for (int start = 0; start < graph.variables(); ++start) {
    if (!in_core(start) || component_of[start] >= 0) continue;
    component_of[start] = static_cast<int>(component_starts_.size());
    int size = 0;
    for (pending.push_back(start); !pending.empty(); ++size) {
      const int variable = pending.back();
      pending.pop_back();
      for (const Arc arc : graph.arcs(variable)) {
        if (!in_core(arc.neighbour) || component_of[arc.neighbour] >= 0) continue;
        component_of[arc.neighbour] = component_of[start];
        pending.push_back(arc.neighbour);
      }
    }
    component_starts_.push_back(size);
  }
  component_starts_.push_back(0);
  std::partial_sum(component_starts_.begin(), component_starts_.end(), component_starts_.begin());
  core_.resize(component_starts_.back());
  for (int variable = graph.variables() - 1; variable >= 0; --variable) {
    if (in_core(variable)) core_[--component_starts_[component_of[variable]]] = variable;
  }
}

}  // namespace nsr
