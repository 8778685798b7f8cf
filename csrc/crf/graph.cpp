#include "graph.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <string>

namespace nsr {
namespace {

// Far enough below float32's limit that sums of scores cannot overflow.
constexpr float kLargestScore = 1e30f;

int32_t bits_of(float value) {
  int32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

struct Findings {
  bool invalid, forbidden;
};

// On the bit patterns and without branches, so that the compiler vectorises it.
Findings scan(const float* scores, size_t count) {
  int32_t invalid = 0, forbidden = 0;
  for (size_t k = 0; k < count; ++k) {
    const int32_t bits = bits_of(scores[k]);
    const int32_t is_forbidden = -(bits == bits_of(kForbidden));
    invalid |= -((bits & INT32_MAX) > bits_of(kLargestScore)) & ~is_forbidden;
    forbidden |= is_forbidden;
  }
  return {invalid != 0, forbidden != 0};
}

// Returns whether any score is -inf.
bool check(const float* scores, size_t rows, size_t row_size, const char* name) {
  const Findings findings = scan(scores, rows * row_size);
  for (size_t k = 0; findings.invalid && k < rows * row_size; ++k) {
    if (!scan(scores + k, 1).invalid) continue;
    char message[200];
    std::snprintf(message, sizeof message,
                  "%s[%zu] holds %g, but a score must lie between -1e30 and 1e30, or be -inf to "
                  "forbid a label.",
                  name, k / row_size, scores[k]);
    throw std::invalid_argument(message);
  }
  return findings.forbidden;
}

std::string place(const char* name, size_t index) {
  return name + ("[" + std::to_string(index) + "]");
}

}  // namespace

Graph::Graph(const GraphArrays& arrays) : arrays_(arrays) {
  merge_edges(read_pairs(arrays.endpoints, arrays.edges, "edges"));
  check_scores();
  own_tables();
  index_arcs();
}

void Graph::check_scores() {
  check(arrays_.unary, variables(), labels(), "unary");
  has_forbidden_pairs_ = check(arrays_.pairwise, arrays_.edges, table_size(), "pairwise");
}

void Graph::merge_edges(const std::vector<Pair>& endpoints) {
  // Thread the edges into one list for each lower endpoint, earliest edge first.
  std::vector<int> head(variables(), -1), next(arrays_.edges);
  for (int edge = arrays_.edges - 1; edge >= 0; --edge) {
    int& first_edge = head[std::min(endpoints[edge].first, endpoints[edge].second)];
    next[edge] = first_edge;
    first_edge = edge;
  }
  edges_.resize(arrays_.edges);
  links_.reserve(arrays_.edges);
  std::vector<int> latest_link(variables(), -1);  // by upper endpoint
  for (int lower = 0; lower < variables(); ++lower) {
    const int links_before = static_cast<int>(links_.size());
    for (int edge = head[lower]; edge >= 0; edge = next[edge]) {
      const auto [first, second] = endpoints[edge];
      int& link = latest_link[std::max(first, second)];
      if (link < links_before) {
        link = static_cast<int>(links_.size());
        links_.push_back({first, second, edge, arrays_.pairwise + edge * table_size()});
      }
      edges_[edge] = {link, first != links_[link].first};
    }
  }
}

// Tables are read in place, except sums of parallel edges and those so near the end of the
// caller's array that a vector load could leave it.
void Graph::own_tables() {
  std::vector<int> slots(links_.size(), -1);
  int count = 0;
  for (int edge = 0; edge < arrays_.edges; ++edge) {
    const int link = edges_[edge].link;
    const bool near_end = (arrays_.edges - 1 - edge) * table_size() < kOverread;
    if (slots[link] < 0 && (near_end || links_[link].edge != edge)) slots[link] = count++;
  }
  owned_tables_.resize(count * table_size() + kOverread);
  for (int edge = 0; edge < arrays_.edges; ++edge) {
    const auto [link, flipped] = edges_[edge];
    if (slots[link] < 0) continue;
    float* table = owned_tables_.data() + slots[link] * table_size();
    layout().add(arrays_.pairwise + edge * table_size(), flipped, table);
    links_[link].table = table;
  }
}

void Graph::index_arcs() {
  arc_starts_.assign(variables() + 1, 0);
  for (const Link& link : links_) {
    ++arc_starts_[link.first];
    ++arc_starts_[link.second];
  }
  std::partial_sum(arc_starts_.begin(), arc_starts_.end(), arc_starts_.begin());
  arcs_.resize(2 * links_.size());
  for (int edge = arrays_.edges - 1; edge >= 0; --edge) {
    const int index = edges_[edge].link;
    const Link& link = links_[index];
    if (link.edge != edge) continue;
    arcs_[--arc_starts_[link.first]] = {link.second, 2 * index};
    arcs_[--arc_starts_[link.second]] = {link.first, 2 * index + 1};
  }
}

double Graph::score(const Labels& labelling) const {
  double total = 0;
  for (int variable = 0; variable < variables(); ++variable) {
    total += unary(variable)[labelling[variable]];
  }
  for (const Link& link : links_) {
    total += layout().cell(labelling[link.first], labelling[link.second]).read(link.table);
  }
  return total;
}

void Graph::copy_to_parallel_edges(float* tables) const {
  for (int edge = 0; edge < arrays_.edges; ++edge) {
    const auto [link, flipped] = edges_[edge];
    if (links_[link].edge == edge) continue;
    float* table = tables + edge * table_size();
    std::fill_n(table, table_size(), 0.0f);
    layout().add(tables + links_[link].edge * table_size(), flipped, table);
  }
}

std::vector<Pair> Graph::read_pairs(const int64_t* pairs, size_t count, const char* name) const {
  std::vector<Pair> result(count);
  for (size_t k = 0; k < count; ++k) {
    const int64_t first = pairs[2 * k], second = pairs[2 * k + 1];
    if (std::min(first, second) < 0 || std::max(first, second) >= variables()) {
      throw std::invalid_argument(place(name, k) + " is (" + std::to_string(first) + ", " +
                                  std::to_string(second) + "), out of range for a graph of " +
                                  std::to_string(variables()) + " variables.");
    }
    if (first == second) {
      throw std::invalid_argument(place(name, k) + " joins variable " + std::to_string(first) +
                                  " to itself, but it must name two different variables.");
    }
    result[k] = {static_cast<int>(first), static_cast<int>(second)};
  }
  return result;
}

Labels Graph::read_labels(const int64_t* labelling, int lowest, const char* name) const {
  Labels result(variables());
  for (int variable = 0; variable < variables(); ++variable) {
    const int64_t label = labelling[variable];
    if (label < lowest || label >= labels()) {
      throw std::invalid_argument(place(name, variable) + " is " + std::to_string(label) +
                                  ", out of range: it must lie between " + std::to_string(lowest) +
                                  " and " + std::to_string(labels() - 1) + ".");
    }
    result[variable] = static_cast<int>(label);
  }
  return result;
}

void throw_nothing_allowed() {
  throw NothingAllowed("The graph has no allowed labelling: each one meets a -inf score.");
}

}  // namespace nsr
