// spacy_nsr.crf._kernel. Checks shapes, releases the GIL and calls one instruction set's kernels.
// The Python side converts the arrays and checks the scalar settings.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <string>

#include "kernels.hpp"

namespace py = pybind11;

namespace nsr {
namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style>;
using Scores = Array<float>;
using Indices = Array<int64_t>;

// Keeps the index of every arc, and of every cell of a padded table, within an int.
constexpr py::ssize_t kMostItems = 1 << 29, kMostLabels = 1 << 15;

void require_shape(bool holds, const char* name, const py::array& array, const std::string& shape) {
  if (holds) return;
  throw std::invalid_argument(name + (" must have shape " + shape) + ", but it has shape " +
                              std::string(py::str(array.attr("shape"))) + ".");
}

// Any empty array with no rows stands for no pairs, so that () and [] do.
int count_pairs(const Indices& pairs, const char* name) {
  if (pairs.ndim() > 0 && pairs.shape(0) == 0) return 0;
  require_shape(pairs.ndim() == 2 && pairs.shape(1) == 2 && pairs.shape(0) <= kMostItems, name,
                pairs, "[pairs, 2]");
  return static_cast<int>(pairs.shape(0));
}

// The three arrays of a graph, checked against each other and kept alive.
class Input {
 public:
  Input(Scores unary, Indices edges, Scores pairwise)
      : unary_(std::move(unary)), edges_(std::move(edges)), pairwise_(std::move(pairwise)) {
    require_shape(unary_.ndim() == 2 && unary_.shape(0) <= kMostItems && unary_.shape(1) > 0 &&
                      unary_.shape(1) <= kMostLabels,
                  "unary", unary_, "[variables, labels], with 1 to 32768 labels");
    const int labels = static_cast<int>(unary_.shape(1)), count = count_pairs(edges_, "edges");
    const bool fits = pairwise_.ndim() == 3 && pairwise_.shape(0) == count &&
                      pairwise_.shape(1) == labels && pairwise_.shape(2) == labels;
    if (!fits && (count > 0 || pairwise_.size() > 0)) {
      const std::string shape = py::str(py::make_tuple(count, labels, labels));
      require_shape(false, "pairwise", pairwise_, "[edges, labels, labels] = " + shape);
    }
    arrays = {static_cast<int>(unary_.shape(0)),
              labels,
              count,
              unary_.data(),
              edges_.data(),
              pairwise_.data()};
  }

  const int64_t* labelling(const Indices& labels, const char* name) const {
    require_shape(labels.ndim() == 1 && labels.shape(0) == arrays.variables, name, labels,
                  "[variables] = (" + std::to_string(arrays.variables) + ",)");
    return labels.data();
  }

  GraphArrays arrays;

 private:
  Scores unary_;
  Indices edges_;
  Scores pairwise_;
};

// A value for each score of a graph.
struct Output {
  explicit Output(const GraphArrays& graph)
      : unary({graph.variables, graph.labels}),
        pairwise({graph.edges, graph.labels, graph.labels}) {}

  // Needs no GIL.
  Tables zeroed() {
    std::fill_n(unary.mutable_data(), unary.size(), 0.0f);
    std::fill_n(pairwise.mutable_data(), pairwise.size(), 0.0f);
    return {unary.mutable_data(), pairwise.mutable_data()};
  }

  Scores unary, pairwise;
};

template <class Function>
auto run_without_gil(const Input& input, Function&& function) {
  const py::gil_scoped_release release;
  return function(Graph(input.arrays));
}

Indices to_array(const std::vector<int>& values) {
  Indices array(static_cast<py::ssize_t>(values.size()));
  std::copy(values.begin(), values.end(), array.mutable_data());
  return array;
}

py::tuple sample_rank(const Kernels& kernels, const Input& input, const Indices& gold,
                      const Indices& blocks, uint64_t seed, int cycles, double margin,
                      double pairwise_weight, double gold_weight, int trace_every) {
  const int64_t* gold_labels = input.labelling(gold, "gold");
  const int block_count = count_pairs(blocks, "blocks");
  Output gradient(input.arrays);
  Trace trace;
  const double loss = run_without_gil(input, [&](const Graph& graph) {
    const Sampling sampling{graph.read_pairs(blocks.data(), block_count, "blocks"), seed, cycles,
                            &trace, trace_every};
    return kernels.sample_rank(graph, graph.read_labels(gold_labels, kUnknown, "gold"), sampling,
                               {margin, pairwise_weight, gold_weight}, gradient.zeroed());
  });
  return py::make_tuple(loss, gradient.unary, gradient.pairwise, to_array(trace));
}

py::tuple gibbs_decode(const Kernels& kernels, const Input& input, const Indices& blocks,
                       uint64_t seed, int cycles, double temperature, double annealing, int runs,
                       int trace_every) {
  const int block_count = count_pairs(blocks, "blocks");
  Labels labels;
  Trace trace;
  const double score = run_without_gil(input, [&](const Graph& graph) {
    const Sampling sampling{graph.read_pairs(blocks.data(), block_count, "blocks"), seed, cycles,
                            &trace, trace_every};
    labels = kernels.gibbs_decode(graph, sampling, {temperature, annealing, runs});
    return graph.score(labels);
  });
  return py::make_tuple(to_array(labels), score, to_array(trace));
}

py::tuple map_decode(const Kernels& kernels, const Input& input, int max_sweeps) {
  MapResult result;
  const double score = run_without_gil(input, [&](const Graph& graph) {
    result = kernels.map_decode(graph, max_sweeps);
    return graph.score(result.labels);
  });
  return py::make_tuple(to_array(result.labels), score, score + result.gap, result.optimal);
}

py::tuple marginals(const Kernels& kernels, const Input& input, double temperature, int max_sweeps,
                    float tolerance) {
  Output probabilities(input.arrays);
  run_without_gil(input, [&](const Graph& graph) {
    kernels.marginals(graph, temperature, {max_sweeps, tolerance}, probabilities.zeroed());
  });
  return py::make_tuple(probabilities.unary, probabilities.pairwise);
}

py::tuple marginals_at(const Kernels& kernels, const Input& input, const Indices& labels,
                       const py::list& temperatures, int max_sweeps, float tolerance) {
  const int64_t* given = input.labelling(labels, "labels");
  std::vector<double> values;
  for (const py::handle temperature : temperatures) values.push_back(temperature.cast<double>());
  const int count = static_cast<int>(values.size());
  Scores nodes({count, input.arrays.variables}), edges({count, input.arrays.edges});
  const FactorValues output{nodes.mutable_data(), edges.mutable_data()};
  run_without_gil(input, [&](const Graph& graph) {
    kernels.marginals_at(graph, graph.read_labels(given, 0, "labels"), values,
                         {max_sweeps, tolerance}, output);
  });
  return py::make_tuple(nodes, edges);
}

py::tuple chain_nll(const Kernels& kernels, const Input& input, const Indices& gold) {
  const int64_t* gold_labels = input.labelling(gold, "gold");
  Output gradient(input.arrays);
  const double loss = run_without_gil(input, [&](const Graph& graph) {
    return kernels.chain_nll(graph, graph.read_labels(gold_labels, kUnknown, "gold"),
                             gradient.zeroed());
  });
  return py::make_tuple(loss, gradient.unary, gradient.pairwise);
}

Scores multiply(const Kernels& kernels, const Scores& inputs, const Scores& weights) {
  require_shape(weights.ndim() == 2 && weights.size() <= kMostItems, "weights", weights,
                "[outputs, width]");
  const Matrix matrix{weights.data(), int(weights.shape(0)), int(weights.shape(1))};
  require_shape(
      inputs.ndim() == 2 && inputs.shape(1) == matrix.columns && inputs.size() <= kMostItems,
      "inputs", inputs, "[rows, width]");
  std::vector<const float*> rows(inputs.shape(0));
  for (size_t r = 0; r < rows.size(); ++r) rows[r] = inputs.data() + r * matrix.columns;
  Scores product({inputs.shape(0), weights.shape(0)});
  kernels.multiply(rows.data(), static_cast<int>(rows.size()), matrix, product.mutable_data());
  return product;
}

Recurrence read_recurrence(const Scores& weights, const Indices& lengths, bool reverse,
                           py::ssize_t tokens) {
  require_shape(weights.ndim() == 2 && weights.shape(0) == 4 * weights.shape(1) &&
                    weights.size() > 0 && weights.size() <= kMostItems,
                "weights", weights, "[4 width, width]");
  const std::vector<int64_t> sizes(lengths.data(), lengths.data() + lengths.size());
  const auto fits = [&](int64_t size) { return 0 <= size && size <= tokens; };
  if (!std::all_of(sizes.begin(), sizes.end(), fits) ||
      std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != tokens) {
    throw std::invalid_argument("lengths must add up to the number of tokens.");
  }
  return {weights.data(), static_cast<int>(weights.shape(1)), sizes, reverse};
}

py::tuple lstm_forward(const Kernels& kernels, const Scores& weights, const Indices& lengths,
                       bool reverse, const Scores& inputs, const Indices& items, bool remember) {
  const py::ssize_t tokens = items.size();
  const Recurrence lstm = read_recurrence(weights, lengths, reverse, tokens);
  const py::ssize_t width = lstm.width;
  require_shape(inputs.ndim() == 2 && inputs.shape(1) == 4 * width, "inputs", inputs,
                "[rows, 4 width]");
  const auto is_row = [&](int64_t item) { return 0 <= item && item < inputs.shape(0); };
  if (!std::all_of(items.data(), items.data() + tokens, is_row)) {
    throw std::invalid_argument("items must be rows of inputs.");
  }
  Scores states({tokens, width}), memory({remember ? tokens : 0, 6 * width});
  {
    const py::gil_scoped_release release;
    kernels.lstm_forward(lstm, inputs.data(), items.data(), states.mutable_data(),
                         remember ? memory.mutable_data() : nullptr);
  }
  return py::make_tuple(states, memory);
}

Scores lstm_backward(const Kernels& kernels, const Scores& weights, const Indices& lengths,
                     bool reverse, const Scores& memory, const Scores& d_states) {
  const py::ssize_t tokens = memory.shape(0);
  const Recurrence lstm = read_recurrence(weights, lengths, reverse, tokens);
  const py::ssize_t width = lstm.width;
  require_shape(memory.size() == tokens * 6 * width, "memory", memory, "[tokens, 6 width]");
  require_shape(d_states.size() == tokens * width, "d_states", d_states, "[tokens, width]");
  Scores d_gates({tokens, 4 * width});
  {
    const py::gil_scoped_release release;
    kernels.lstm_backward(lstm, memory.data(), d_states.data(), d_gates.mutable_data());
  }
  return d_gates;
}

// The instruction sets that both the processor and the operating system support, fastest last.
py::dict supported_kernels() {
  py::dict kernels;
#ifdef NSR_EMULATE_AVX512
  kernels["avx512-emulated"] = avx512::kKernels;
#endif
  kernels["portable"] = portable::kKernels;
#ifdef NSR_X86
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return kernels;
  kernels["avx2"] = avx2::kKernels;
#ifndef NSR_EMULATE_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
    kernels["avx512"] = avx512::kKernels;
  }
#endif
#endif
  return kernels;
}

}  // namespace
}  // namespace nsr

PYBIND11_MODULE(_kernel, module) {
  using namespace nsr;
  py::class_<Input>(module, "Input").def(py::init<Scores, Indices, Scores>());
  py::class_<Kernels>(module, "Kernels")
      .def("sample_rank", sample_rank)
      .def("gibbs_decode", gibbs_decode)
      .def("map_decode", map_decode)
      .def("marginals", marginals)
      .def("marginals_at", marginals_at)
      .def("chain_nll", chain_nll)
      .def("multiply", multiply)
      .def("lstm_forward", lstm_forward)
      .def("lstm_backward", lstm_backward);
  module.attr("supported") = supported_kernels();
}
