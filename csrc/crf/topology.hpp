// Splits a graph into trees, where one pass of messages is exact, and a core that holds the loops.
#pragma once

#include <vector>

#include "graph.hpp"

namespace nsr {

class Topology {
 public:
  struct Branch {
    int variable;
    Arc to_parent;
  };

  explicit Topology(const Graph& graph);

  // The variables that go when leaves are removed until none is left, children before parents.
  const std::vector<Branch>& branches() const { return branches_; }
  bool in_core(int variable) const { return in_core_[variable]; }
  bool has_loops() const { return core_.size() > static_cast<size_t>(components()); }

  // The connected parts of the core, each in ascending order. Of a tree only the root remains.
  int components() const { return static_cast<int>(component_starts_.size()) - 1; }
  Span<int> component(int index) const {
    return {core_.data() + component_starts_[index], core_.data() + component_starts_[index + 1]};
  }

 private:
  void remove_leaves(const Graph& graph);
  void group_core(const Graph& graph);

  std::vector<Branch> branches_;
  std::vector<char> in_core_;
  std::vector<int> core_, component_starts_;
};

}  // namespace nsr
