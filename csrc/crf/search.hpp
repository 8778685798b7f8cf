// Finds a labelling that meets no -inf score, by backtracking with arc consistency.
#pragma once

#include <optional>

#include "graph.hpp"

namespace nsr {

// Returns an allowed labelling that agrees with `fixed` wherever that is not kUnknown, or nothing
// if none exists. Where the tables that hold -inf form a forest, it never backtracks. In general
// the problem is NP-complete, so it throws std::invalid_argument after about a second's work.
std::optional<Labels> find_allowed(const Graph& graph, const Labels& fixed);

// The same with nothing fixed. Throws std::invalid_argument also if none exists.
Labels any_allowed(const Graph& graph);

}  // namespace nsr
