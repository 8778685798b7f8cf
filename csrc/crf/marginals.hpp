// Marginal probabilities and the likelihood of chains, read from sum-product's beliefs.
#pragma once

#include "pair_marginals.hpp"
#include "sum_product.hpp"

namespace nsr::NSR_TARGET {

// Adds sign * the marginals to `result`, for each link at its first edge.
template <class Edges>
void add_marginals(const Graph& graph, SumProduct<Edges>& beliefs, float sign, Tables result) {
  const RowShape shape(graph.labels());
  PairMarginals<Edges> pairs(graph.labels());
  Rows rows(2, shape.width);
  float *own = rows[0], *log_own = rows[1];
  for (int variable = 0; variable < graph.variables(); ++variable) {
    const float* belief = beliefs.belief(variable);
    const float total = shape.exponentiate(belief, 0, own), log_total = beliefs.log_total(belief);
    float* target = result.unary + size_t(variable) * shape.labels;
    for (int a = 0; a < shape.labels; ++a) target[a] += sign * own[a] / total;
    for (int k = 0; k < shape.width; k += kLanes) store(log_own + k, load(belief + k) - log_total);
    for (const Arc arc : graph.arcs(variable)) {
      if (!arc.from_first()) continue;
      pairs.add(graph.table(arc), beliefs.beta(), log_own, beliefs.without_link(arc.link()), sign,
                result.pairwise + graph.links()[arc.link()].edge * graph.table_size());
    }
  }
}

template <class Edges>
void marginals(const Graph& graph, double temperature, Convergence convergence,
               Tables probabilities) {
  [[maybe_unused]] const FlushToZero flush;
  const Topology topology(graph);
  // Messages alone can miss that the constraints around a loop contradict each other.
  if (topology.has_loops() && graph.has_forbidden_pairs()) any_allowed(graph);
  SumProduct<Edges> beliefs(graph, topology);
  beliefs.set_temperature(temperature);
  beliefs.run(convergence);
  add_marginals(graph, beliefs, 1, probabilities);
  graph.copy_to_parallel_edges(probabilities.pairwise);
}

template <class Edges>
void marginals_at(const Graph& graph, const Labels& labels, const std::vector<double>& temperatures,
                  Convergence convergence, FactorValues log_probabilities) {
  [[maybe_unused]] const FlushToZero flush;
  const Topology topology(graph);
  SumProduct<Edges> beliefs(graph, topology);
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

// log Z - log Z(gold), where Z(gold) sums over the labellings inside gold's sets.
// Its gradient is the difference between the two distributions' marginals.
template <class Edges>
double chain_nll(const Graph& graph, const Gold& gold, Tables gradient) {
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
  SumProduct<Edges> beliefs(graph, topology);
  double loss = 0;
  try {
    beliefs.set_temperature(1);
    loss = beliefs.run({});
    add_marginals(graph, beliefs, 1, gradient);
    beliefs.clamp(gold);
    loss -= beliefs.run({});
    add_marginals(graph, beliefs, -1, gradient);
  } catch (const NothingAllowed&) {
    throw_gold_forbidden();
  }
  graph.copy_to_parallel_edges(gradient.pairwise);
  return std::max(loss, 0.0);
}

}  // namespace nsr::NSR_TARGET
