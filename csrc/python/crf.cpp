// The algorithms on factor graphs.
#include <variant>

#include "arrays.hpp"

namespace nsr {
namespace {

// Any empty array with no rows stands for no pairs, so that () and [] do.
int count_pairs(const Indices& pairs, const char* name) {
  if (pairs.ndim() > 0 && pairs.shape(0) == 0) return 0;
  require_shape(pairs.ndim() == 2 && pairs.shape(1) == 2 && pairs.shape(0) <= kMostItems, name,
                pairs, "[pairs, 2]");
  return static_cast<int>(pairs.shape(0));
}

std::vector<py::ssize_t> tables_shape(const GraphArrays& graph) {
  if (graph.layout.is_typed) return {graph.edges, static_cast<py::ssize_t>(graph.layout.size())};
  return {graph.edges, graph.layout.labels, graph.layout.labels};
}

// The three arrays of a graph, checked against each other and kept alive.
class Input {
 public:
  Input(Scores unary, Indices edges, Scores pairwise, bool is_typed)
      : unary_(std::move(unary)), edges_(std::move(edges)), pairwise_(std::move(pairwise)) {
    require_shape(unary_.ndim() == 2 && unary_.shape(0) <= kMostItems && unary_.shape(1) > 0 &&
                      unary_.shape(1) <= kMostLabels,
                  "unary", unary_, "[variables, labels], with 1 to 32768 labels");
    const int labels = static_cast<int>(unary_.shape(1)), count = count_pairs(edges_, "edges");
    arrays = {static_cast<int>(unary_.shape(0)),
              count,
              {labels, is_typed},
              unary_.data(),
              edges_.data(),
              pairwise_.data()};
    require(!is_typed || labels % typed::kPlaces == 1, "Typed tables need 1 + 4 K labels.");
    const std::vector<py::ssize_t> shape = tables_shape(arrays);
    const bool fits = std::equal(shape.begin(), shape.end(), pairwise_.shape(),
                                 pairwise_.shape() + pairwise_.ndim());
    if (!fits && (count > 0 || pairwise_.size() > 0)) {
      const std::string names = is_typed ? "[edges, 41 + types] = " : "[edges, labels, labels] = ";
      require_shape(false, "pairwise", pairwise_,
                    names + std::string(py::str(py::tuple(py::cast(shape)))));
    }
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

// A label for each variable, or a flag for each variable and label.
using GoldArray = std::variant<Indices, Flags>;

// Gold with a checked shape.
class GoldInput {
 public:
  GoldInput(const Input& input, const GoldArray& gold) {
    if (const Flags* flags = std::get_if<Flags>(&gold)) {
      const int variables = input.arrays.variables, labels = input.arrays.layout.labels;
      require_shape(flags->ndim() == 2 && flags->shape(0) == variables && flags->shape(1) == labels,
                    "Boolean gold", *flags,
                    "[variables, labels] = (" + std::to_string(variables) + ", " +
                        std::to_string(labels) + ")");
      flags_ = reinterpret_cast<const uint8_t*>(flags->data());
    } else {
      labels_ = input.labelling(std::get<Indices>(gold), "gold");
    }
  }

  // Needs no GIL.
  Gold read(const Graph& graph) const {
    return flags_ ? Gold(graph, flags_) : Gold(graph.read_labels(labels_, kUnknown, "gold"));
  }

 private:
  const int64_t* labels_ = nullptr;
  const uint8_t* flags_ = nullptr;
};

// A value for each score of a graph.
struct Output {
  explicit Output(const GraphArrays& graph)
      : unary({graph.variables, graph.layout.labels}), pairwise(tables_shape(graph)) {}

  // Needs no GIL.
  Tables zeroed() {
    std::fill_n(unary.mutable_data(), unary.size(), 0.0f);
    std::fill_n(pairwise.mutable_data(), pairwise.size(), 0.0f);
    return {unary.mutable_data(), pairwise.mutable_data()};
  }

  Scores unary, pairwise;
};

template <class Function>
auto run_without_gil(const InstructionSet& kernels, const Input& input, Function&& function) {
  const py::gil_scoped_release release;
  const Graph graph(input.arrays);
  return function(kernels.crf->suiting(graph), graph);
}

py::tuple sample_rank(const InstructionSet& kernels, const Input& input, const GoldArray& gold,
                      const Indices& blocks, uint64_t seed, int cycles, double margin,
                      double pairwise_weight, double gold_weight, int trace_every) {
  const GoldInput sets(input, gold);
  const int block_count = count_pairs(blocks, "blocks");
  Output gradient(input.arrays);
  Trace trace;
  const double loss =
      run_without_gil(kernels, input, [&](const Algorithms& algorithms, const Graph& graph) {
        const Sampling sampling{graph.read_pairs(blocks.data(), block_count, "blocks"), seed,
                                cycles, &trace, trace_every};
        return algorithms.sample_rank(graph, sets.read(graph), sampling,
                                      {margin, pairwise_weight, gold_weight}, gradient.zeroed());
      });
  return py::make_tuple(loss, gradient.unary, gradient.pairwise, to_array<int64_t>(trace));
}

py::tuple gibbs_decode(const InstructionSet& kernels, const Input& input, const Indices& blocks,
                       uint64_t seed, int cycles, double temperature, double annealing, int runs,
                       int trace_every) {
  const int block_count = count_pairs(blocks, "blocks");
  Labels labels;
  Trace trace;
  const double score =
      run_without_gil(kernels, input, [&](const Algorithms& algorithms, const Graph& graph) {
        const Sampling sampling{graph.read_pairs(blocks.data(), block_count, "blocks"), seed,
                                cycles, &trace, trace_every};
        labels = algorithms.gibbs_decode(graph, sampling, {temperature, annealing, runs});
        return graph.score(labels);
      });
  return py::make_tuple(to_array<int64_t>(labels), score, to_array<int64_t>(trace));
}

py::tuple map_decode(const InstructionSet& kernels, const Input& input, int max_sweeps) {
  MapResult result;
  const double score =
      run_without_gil(kernels, input, [&](const Algorithms& algorithms, const Graph& graph) {
        result = algorithms.map_decode(graph, max_sweeps);
        return graph.score(result.labels);
      });
  return py::make_tuple(to_array<int64_t>(result.labels), score, score + result.gap,
                        result.optimal);
}

py::tuple marginals(const InstructionSet& kernels, const Input& input, double temperature,
                    int max_sweeps, float tolerance) {
  Output probabilities(input.arrays);
  run_without_gil(kernels, input, [&](const Algorithms& algorithms, const Graph& graph) {
    algorithms.marginals(graph, temperature, {max_sweeps, tolerance}, probabilities.zeroed());
  });
  return py::make_tuple(probabilities.unary, probabilities.pairwise);
}

py::tuple marginals_at(const InstructionSet& kernels, const Input& input, const Indices& labels,
                       const std::vector<double>& temperatures, int max_sweeps, float tolerance) {
  const int64_t* given = input.labelling(labels, "labels");
  const int count = static_cast<int>(temperatures.size());
  Scores nodes({count, input.arrays.variables}), edges({count, input.arrays.edges});
  const FactorValues output{nodes.mutable_data(), edges.mutable_data()};
  run_without_gil(kernels, input, [&](const Algorithms& algorithms, const Graph& graph) {
    algorithms.marginals_at(graph, graph.read_labels(given, 0, "labels"), temperatures,
                            {max_sweeps, tolerance}, output);
  });
  return py::make_tuple(nodes, edges);
}

py::tuple chain_nll(const InstructionSet& kernels, const Input& input, const GoldArray& gold) {
  const GoldInput sets(input, gold);
  Output gradient(input.arrays);
  const double loss =
      run_without_gil(kernels, input, [&](const Algorithms& algorithms, const Graph& graph) {
        return algorithms.chain_nll(graph, sets.read(graph), gradient.zeroed());
      });
  return py::make_tuple(loss, gradient.unary, gradient.pairwise);
}

// Decodes, unless given tags, and then finds the spans in the same graph.
py::tuple find_spans(const InstructionSet& kernels, const Input& input, int chain_edges,
                     const Indices& fixed, const std::optional<Indices>& tags, int max_sweeps,
                     const Scores& first_mask, const Views& views, bool loopy, const Sets& sets) {
  require(0 <= chain_edges && chain_edges <= input.arrays.edges, "The chain is out of range.");
  const int64_t* fixed_tags = input.labelling(fixed, "fixed");
  const int64_t* given = tags ? input.labelling(*tags, "tags") : nullptr;
  const SpanSettings settings =
      span_settings(first_mask, input.arrays.layout.labels, views, loopy, sets);
  Spans spans;
  run_without_gil(kernels, input, [&](const Algorithms& algorithms, const Graph& graph) {
    const Labels labels = given ? graph.read_labels(given, 0, "tags")
                                : algorithms.map_decode(graph, max_sweeps).labels;
    add_spans(*kernels.crf, graph, chain_edges, labels, fixed_tags, settings, 0, spans);
  });
  return to_arrays(spans);
}

}  // namespace

void bind_crf(py::module_& module, py::class_<InstructionSet>& kernels) {
  py::class_<Input>(module, "Input").def(py::init<Scores, Indices, Scores, bool>());
  kernels.def("sample_rank", sample_rank)
      .def("gibbs_decode", gibbs_decode)
      .def("map_decode", map_decode)
      .def("marginals", marginals)
      .def("marginals_at", marginals_at)
      .def("chain_nll", chain_nll)
      .def("find_spans", find_spans);
}

}  // namespace nsr
