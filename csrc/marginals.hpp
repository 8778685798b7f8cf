// Marginal probabilities and the likelihood of chains, read from sum-product's beliefs. A link's
// marginal is p(a) p(b | a), so it sums to one and matches its first variable's even where loopy
// messages have not settled.
#pragma once

#include "sum_product.hpp"

namespace nsr::NSR_TARGET {

// target[a] += scale * softmax(row)[a], for a row whose peak is 0. Leaves the softmax in `softmax`.
inline void add_softmax(RowShape shape, const float* row, float scale, float* softmax,
                        float* target) {
  Vec totals{};
  for (int k = 0; k < shape.width; k += kLanes) {
    store(softmax + k, exp(load(row + k)));
    totals += load(softmax + k);
  }
  const float total = sum_of(totals);
  for (int k = 0; k < shape.width; k += kLanes) store(softmax + k, load(softmax + k) / total);
  for (int a = 0; a < shape.labels; ++a) target[a] += scale * softmax[a];
}

// Adds sign * the marginals to `result`, for each link at its first edge.
inline void add_marginals(const Graph& graph, SumProduct& beliefs, float sign, Tables result) {
  const RowShape shape(graph.labels());
  const size_t labels = shape.labels;
  Rows rows(2, shape.width);
  float *own = rows[0], *given = rows[1];
  for (int variable = 0; variable < graph.variables(); ++variable) {
    add_softmax(shape, beliefs.belief(variable), sign, own, result.unary + variable * labels);
    for (const Arc arc : graph.arcs(variable)) {
      if (!arc.from_first()) continue;
      float* table = result.pairwise + graph.links()[arc.link()].edge * graph.table_size();
      for (int a = 0; a < shape.labels; ++a) {
        const float* row = own[a] > 0 ? beliefs.conditional(arc.link(), a) : nullptr;
        if (row) add_softmax(shape, row, sign * own[a], given, table + a * labels);
      }
    }
  }
}

inline void marginals(const Graph& graph, double temperature, Convergence convergence,
                      Tables probabilities) {
  [[maybe_unused]] const FlushToZero flush;
  const Topology topology(graph);
  // Messages alone can miss that the constraints around a loop contradict each other.
  if (topology.has_loops() && graph.has_forbidden_pairs()) any_allowed(graph);
  SumProduct beliefs(graph, topology);
  beliefs.set_temperature(temperature);
  beliefs.run(convergence);
  add_marginals(graph, beliefs, 1, probabilities);
  graph.copy_to_parallel_edges(probabilities.pairwise);
}

inline void marginals_at(const Graph& graph, const Labels& labels,
                         const std::vector<double>& temperatures, Convergence convergence,
                         FactorValues log_probabilities) {
  [[maybe_unused]] const FlushToZero flush;
  const Topology topology(graph);
  SumProduct beliefs(graph, topology);
  auto [nodes, edges] = log_probabilities;
  for (const double temperature : temperatures) {
    beliefs.set_temperature(temperature);
    beliefs.run(convergence);
    for (int variable = 0; variable < graph.variables(); ++variable) {
      const float* row = beliefs.belief(variable);
      nodes[variable] = row[labels[variable]] - beliefs.log_total(row);
    }
    for (const EdgePlace edge : graph.edges()) {
      const Link& link = graph.links()[edge.link];
      const float* row = beliefs.conditional(edge.link, labels[link.first]);
      *edges++ = row ? nodes[link.first] + (row[labels[link.second]] - beliefs.log_total(row))
                     : kForbidden;
    }
    nodes += graph.variables();
  }
}

// log Z - log Z(gold), where Z(gold) sums over the labellings that agree with the known labels.
// Its gradient is the difference between the two distributions' marginals.
inline double chain_nll(const Graph& graph, const Labels& gold, Tables gradient) {
  [[maybe_unused]] const FlushToZero flush;
  const Topology topology(graph);
  bool is_chains = !topology.has_loops();
  for (int variable = 0; variable < graph.variables(); ++variable) {
    is_chains &= graph.arcs(variable).size() <= 2;
  }
  if (!is_chains) {
    throw std::invalid_argument(
        "chain_nll needs a graph made of chains, but this one has a loop or a variable with more "
        "than two neighbours. Leave out the skip edges, or train with sample_rank_loss.");
  }
  if (!find_allowed(graph, gold)) throw_gold_forbidden();
  SumProduct beliefs(graph, topology);
  beliefs.set_temperature(1);
  double loss = beliefs.run({});
  add_marginals(graph, beliefs, 1, gradient);
  beliefs.clamp(gold);
  loss -= beliefs.run({});
  add_marginals(graph, beliefs, -1, gradient);
  graph.copy_to_parallel_edges(gradient.pairwise);
  return std::max(loss, 0.0);
}

}  // namespace nsr::NSR_TARGET
