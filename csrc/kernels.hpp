// What the bindings call: one table of functions for each instruction set.
//
// Each target_*.cpp compiles algorithms.hpp in its own namespace under a target pragma. Whatever
// the targets share, the standard library included, must be included here, ahead of that pragma.
// Otherwise the linker could keep the AVX copy of an inline function for the portable path too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph.hpp"
#include "random.hpp"
#include "search.hpp"
#include "topology.hpp"

#if !defined(__GNUC__) && !defined(__clang__)
#error "The kernel uses the vector extensions of GCC and Clang: build it with one of them."
#endif

#if defined(__x86_64__)
#define NSR_X86 1
#include <xmmintrin.h>
#endif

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
  float* pairwise;  // [edges, labels, labels]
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

struct Matrix {
  const float* values;
  int rows, columns;
};

// One direction of an LSTM layer, and the sequences that it reads.
struct Recurrence {
  const float* weights;  // [4 width, width], from the last state to the gates
  int width;
  std::vector<int64_t> lengths;
  bool reverse;
};

struct Kernels {
  double (*sample_rank)(const Graph&, const Labels& gold, const Sampling&, const RankingTerms&,
                        Tables gradient);
  Labels (*gibbs_decode)(const Graph&, const Sampling&, const Annealing&);
  MapResult (*map_decode)(const Graph&, int max_sweeps);
  void (*marginals)(const Graph&, double temperature, Convergence, Tables probabilities);
  void (*marginals_at)(const Graph&, const Labels&, const std::vector<double>& temperatures,
                       Convergence, FactorValues log_probabilities);
  double (*chain_nll)(const Graph&, const Labels& gold, Tables gradient);
  void (*multiply)(const float* const* inputs, int count, const Matrix&, float* product);
  void (*lstm_forward)(const Recurrence&, const float* inputs, const int64_t* items, float* states,
                       float* memory);
  void (*lstm_backward)(const Recurrence&, const float* memory, const float* d_states,
                        float* d_gates);
};

namespace portable {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

}  // namespace nsr
