// The algorithms on factor graphs: one table of functions for each instruction set.
#pragma once

#include "gold.hpp"
#include "graph.hpp"
#include "random.hpp"
#include "search.hpp"
#include "topology.hpp"

namespace nsr {

// The states of a sampler, for tests and plots. Each row holds the two variables resampled
// (-1 for none; both at the start of a run) and then the whole labelling.
using Trace = std::vector<int>;

struct Sampling {
  std::vector<Pair> blocks;
  uint64_t seed;
  int cycles;
  Trace* trace;
  int trace_every;  // steps; 0 for no trace
};

struct Annealing {
  double temperature, factor;
  int runs;
};

struct RankingTerms {
  double margin, pairwise_weight, gold_weight;
};

struct Convergence {
  int max_sweeps;
  float tolerance;
};

// An output with a value for each score of the graph. It arrives filled with zeros.
struct Tables {
  float* unary;     // [variables, labels]
  float* pairwise;  // [edges, table]
};

// An output with a value for each temperature and factor.
struct FactorValues {
  float* nodes;  // [temperatures, variables]
  float* edges;  // [temperatures, edges]
};

struct MapResult {
  Labels labels;
  double gap;  // no labelling scores more than this above `labels`
  bool optimal;
};

// Disjoint paths through a graph.
struct Paths {
  struct Stop {
    int variable;
    Arc onward;  // unused at a path's last stop
  };
  std::vector<Stop> stops;
  std::vector<int> starts{0};  // of each path among the stops, and the end of the last
};

// How to read a graph's scores as probabilities.
struct View {
  double temperature;
  bool shared_links;  // whether a variable's links off its path weigh as one in all
};

// An output with probabilities for each variable on a path.
struct PathValues {
  float* own;             // of its label
  float* given_previous;  // the same, given the label of the stop before
  float* all = nullptr;   // [variables, labels]: of each label, if wanted
};

struct Algorithms {
  double (*sample_rank)(const Graph&, const Gold&, const Sampling&, const RankingTerms&,
                        Tables gradient);
  Labels (*gibbs_decode)(const Graph&, const Sampling&, const Annealing&);
  MapResult (*map_decode)(const Graph&, int max_sweeps);
  void (*marginals)(const Graph&, double temperature, Convergence, Tables probabilities);
  void (*marginals_at)(const Graph&, const Labels&, const std::vector<double>& temperatures,
                       Convergence, FactorValues log_probabilities);
  void (*path_marginals)(const Graph&, const Labels&, const Paths&, View, PathValues);
  double (*chain_nll)(const Graph&, const Gold&, Tables gradient);
};

struct CrfKernels {
  Algorithms dense, typed;

  const Algorithms& suiting(const Graph& graph) const {
    return graph.layout().is_typed ? typed : dense;
  }
};

namespace portable {
extern const CrfKernels kCrfKernels;
}
namespace avx2 {
extern const CrfKernels kCrfKernels;
}
namespace avx512 {
extern const CrfKernels kCrfKernels;
}

}  // namespace nsr
