// Building the prediction engine from named weights, and calling it.
#include "arrays.hpp"

namespace nsr {
namespace {

// `export` in spacy_nsr/ml/engine/weights.py names the weights.
class Weights {
 public:
  Weights(const py::dict& arrays, InstructionSet kernels, bool integers)
      : arrays_(arrays), lanes_(kernels.nn->lanes) {
    if (integers) {
      arithmetic_ = kernels.has_vnni ? Arithmetic::kIntegersWithVnni : Arithmetic::kIntegers;
    }
  }

  bool has(const std::string& name) const { return arrays_.contains(name); }
  float number(const char* name) const { return arrays_[name].cast<float>(); }

  Embedding table(const std::string& name) const {
    const auto array = arrays_[name.c_str()].cast<Scores>();
    require_shape(array.ndim() == 2, name.c_str(), array, "[rows, width]");
    return {{array.data(), array.data() + array.size()}, int(array.shape(0)), int(array.shape(1))};
  }

  // Either size may be -1 for any.
  Linear layer(const std::string& name, int outputs, int inputs) const {
    const auto [weights, bias] = arrays_[name.c_str()].cast<std::pair<Scores, Scores>>();
    require_shape(weights.ndim() == 2 && (outputs < 0 || weights.shape(0) == outputs) &&
                      (inputs < 0 || weights.shape(1) == inputs),
                  name.c_str(), weights, py::str(py::make_tuple(outputs, inputs)));
    const Matrix matrix{weights.data(), int(weights.shape(0)), int(weights.shape(1))};
    return {matrix, sized(bias, matrix.rows, name.c_str()), lanes_, arithmetic_};
  }

 private:
  const py::dict arrays_;
  const int lanes_;
  Arithmetic arithmetic_ = Arithmetic::kFloats;
};

std::string numbered(const char* name, size_t index) { return name + std::to_string(index); }

Encoder read_encoder(const Weights& weights) {
  Encoder encoder;
  for (int place = 0; place < 3; ++place) {
    encoder.trigrams[place] = weights.table(numbered("trigram", place));
    require(encoder.trigrams[place].width == encoder.trigrams[0].width &&
                encoder.trigrams[place].rows == encoder.trigrams[0].rows,
            "The trigram tables must have one shape.");
  }
  encoder.words = weights.table("words");
  encoder.shapes = weights.table("shapes");
  encoder.marks = weights.table("marks");
  encoder.types = weights.layer("types", encoder.marks.width, -1);
  encoder.vector_width =
      encoder.types.inputs - encoder.trigrams[0].width - encoder.words.width - encoder.shapes.width;
  encoder.input_scale = weights.number("input_scale");
  encoder.epsilon = weights.number("epsilon");
  encoder.topic_prior = weights.number("topic_prior");
  const int units = static_cast<int>(weights.number("units"));
  for (size_t k = 0; k < 2 || k % 2 || weights.has(numbered("recurrent", k)); ++k) {
    encoder.recurrent.push_back(weights.layer(numbered("recurrent", k), 4 * units, units));
  }
  for (size_t k = 1; 2 * k < encoder.recurrent.size(); ++k) {
    encoder.deeper.push_back(weights.layer(numbered("deeper", k), 8 * units, 2 * units));
  }
  require(encoder.vector_width >= 0 && encoder.topic_width() >= 0, "The encoder's sizes disagree.");
  return encoder;
}

Heads read_heads(const Weights& weights, int state_width, TableLayout layout) {
  Heads heads{weights.layer("hidden", -1, state_width), {}, {}, layout.is_typed};
  int features = heads.hidden.outputs;
  for (size_t k = 0; k == 0 || weights.has(numbered("table", k)); ++k) {
    PairHead& head = heads.groups.emplace_back();
    head.table = weights.layer(numbered("table", k), static_cast<int>(layout.size()), -1);
    head.ends = weights.layer(numbered("ends", k), 2 * head.width(), state_width);
    if (weights.has(numbered("larger", k))) {
      head.larger = weights.layer(numbered("larger", k), head.width(), state_width);
    }
    if (heads.folds_edges) features += 2 * head.width();
  }
  heads.unary = weights.layer("unary", layout.labels, features);
  return heads;
}

Engine make_engine(InstructionSet kernels, const py::dict& arrays, int labels, bool is_typed,
                   bool integers) {
  const Weights weights(arrays, kernels, integers);
  const TableLayout layout{labels, is_typed};
  require(!is_typed || labels % typed::kPlaces == 1, "Typed tables need 1 + 4 K labels.");
  Engine engine{kernels, read_encoder(weights), {}, layout};
  engine.heads = read_heads(weights, engine.encoder.state_width(), layout);
  return engine;
}

using TypeArrays = std::tuple<Indices, Indices, Indices, Scores, Indices>;
using WordArrays = std::tuple<Indices, Indices, Indices, Indices, Indices, Indices>;
using GroupArrays = std::vector<std::pair<Indices, Indices>>;

// The arrays of one call, checked against the engine and each other, and kept alive.
class Piece {
 public:
  Piece(const Engine& engine, Scores table, TypeArrays types, WordArrays words, int tokens,
        Indices bounds, GroupArrays groups)
      : tokens(tokens),
        engine_(engine),
        table_(std::move(table)),
        type_arrays_(std::move(types)),
        word_arrays_(std::move(words)),
        bounds_(std::move(bounds)),
        groups_(std::move(groups)) {
    require_shape(table_.ndim() == 2 && table_.shape(1) == engine.encoder.types.outputs, "table",
                  table_, "[types, row]");
    require(0 <= tokens && tokens <= kMostItems, "The count of tokens is out of range.");
    rows_ = table_.mutable_data();
    read_types();
    read_words();
    read_windows();
  }

  // Needs no GIL.
  std::unique_ptr<float[]> encode() const { return engine_.encode(types_, rows_, words_, tokens); }
  const Engine& engine() const { return engine_; }

  const int tokens;
  Windows windows;

 private:
  void read_types() {
    const Encoder& encoder = engine_.encoder;
    const auto& [chars, words, shapes, vectors, rows] = type_arrays_;
    const py::ssize_t count = rows.size();
    require_shape(chars.ndim() == 2 && chars.shape(1) >= 3, "chars", chars, "[types, letters]");
    types_ = {static_cast<int>(count),
              static_cast<int>(chars.shape(1)),
              within(chars, count * chars.shape(1), 0, encoder.trigrams[0].rows, "chars"),
              within(words, count, 0, encoder.words.rows, "words"),
              within(shapes, count, 0, encoder.shapes.rows, "shapes"),
              sized(vectors, count * encoder.vector_width, "vectors"),
              within(rows, count, 0, table_.shape(0), "rows")};
  }

  void read_words() {
    const auto& [positions, rows, marks, firsts, lasts, lengths] = word_arrays_;
    const int count = static_cast<int>(positions.size());
    words_ = {count,
              within(positions, count, 0, tokens, "tokens"),
              within(rows, count, 0, table_.shape(0), "rows"),
              within(marks, count, 0, engine_.encoder.marks.rows, "marks"),
              within(firsts, count, 0, count, "firsts"),
              within(lasts, count, 0, count, "lasts"),
              read_lengths(lengths, count)};
    require(std::is_sorted(words_.tokens, words_.tokens + count, std::less_equal<>()),
            "The words' tokens must ascend.");
  }

  void read_windows() {
    require(bounds_.size() > 0 && groups_.size() == engine_.heads.groups.size(),
            "There must be bounds, and a group of edges for each head.");
    const int count = static_cast<int>(bounds_.size() - 1);
    windows = {count, within(bounds_, count + 1, 0, tokens + 1, "bounds"), {}};
    require(std::is_sorted(windows.bounds, windows.bounds + count + 1), "Bounds must ascend.");
    for (const auto& [ends, edge_starts] : groups_) {
      const int64_t* starts = within(edge_starts, count + 1, 0, ends.size() / 2 + 1, "starts");
      require(std::is_sorted(starts, starts + count + 1), "Starts must ascend.");
      for (int index = 0; index < count; ++index) {
        const auto is_inside = [&](int64_t token) {
          return windows.bounds[index] <= token && token < windows.bounds[index + 1];
        };
        require(std::all_of(ends.data() + 2 * starts[index], ends.data() + 2 * starts[index + 1],
                            is_inside),
                "An edge must lie inside its window.");
      }
      windows.groups.push_back({ends.data(), starts});
    }
  }

  const Engine& engine_;
  Scores table_;
  float* rows_;
  TypeArrays type_arrays_;
  WordArrays word_arrays_;
  Indices bounds_;
  GroupArrays groups_;
  NewTypes types_;
  Words words_;
};

py::tuple search(const Piece& piece, const Indices& fixed, const Flags& is_first,
                 const Flags& is_last, const std::optional<Scores>& bonuses,
                 const Scores& first_mask, const Scores& last_mask, const Scores& chain_mask,
                 int max_sweeps, const Views& views, bool loopy, const Sets& sets) {
  const TableLayout layout = piece.engine().layout;
  const Constraints constraints{
      within(fixed, piece.tokens, kUnknown, layout.labels, "fixed"),
      sized(is_first, piece.tokens, "is_first"),
      sized(is_last, piece.tokens, "is_last"),
      sized(last_mask, layout.labels, "last_mask"),
      sized(chain_mask, layout.size(), "chain_mask"),
      bonuses ? sized(*bonuses, py::ssize_t{piece.tokens} * layout.labels, "bonuses") : nullptr};
  const SpanSettings settings = span_settings(first_mask, layout.labels, views, loopy, sets);
  Spans spans;
  {
    const py::gil_scoped_release release;
    const auto states = piece.encode();
    spans = piece.engine().search(states.get(), piece.windows, constraints, max_sweeps, settings);
  }
  return to_arrays(spans);
}

// Each window's unary scores and tables, flat and with no constraints. For tests and benchmarks.
py::list scores(const Piece& piece) {
  std::vector<WindowScores> windows(piece.windows.count);
  {
    const py::gil_scoped_release release;
    const auto states = piece.encode();
    for (int k = 0; k < piece.windows.count; ++k) {
      piece.engine().score(states.get(), piece.windows, k, windows[k]);
    }
  }
  py::list result;
  for (const WindowScores& window : windows) {
    result.append(py::make_tuple(to_array<float>(window.unary), to_array<float>(window.tables)));
  }
  return result;
}

}  // namespace

void bind_engine(py::module_& module) {
  py::class_<Engine>(module, "Engine").def(py::init(&make_engine));
  py::class_<Piece>(module, "Piece")
      .def(py::init<const Engine&, Scores, TypeArrays, WordArrays, int, Indices, GroupArrays>(),
           py::keep_alive<1, 2>())
      .def("search", search)
      .def("scores", scores);
}

}  // namespace nsr
