// Building the prediction engine from named weights.
#include "arrays.hpp"

namespace nsr {
namespace {

// `export` in spacy_nsr/ml/engine_weights.py names the weights.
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
  encoder.piece_width = static_cast<int>(weights.number("piece_width"));
  encoder.vector_width = encoder.types.inputs - encoder.trigrams[0].width - encoder.words.width -
                         encoder.shapes.width - encoder.piece_width;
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
  Heads heads{weights.layer("first", -1, state_width), {}, {}, layout.is_typed};
  int folded = 0;
  for (size_t k = 0; k == 0 || weights.has(numbered("table", k)); ++k) {
    PairHead& head = heads.groups.emplace_back();
    head.table = weights.layer(numbered("table", k), static_cast<int>(layout.size()), -1);
    if (k) head.ends = weights.layer(numbered("ends", k), 2 * head.width(), state_width);
    if (weights.has(numbered("larger", k))) {
      head.larger = weights.layer(numbered("larger", k), head.width(), state_width);
    }
    if (heads.folds_edges) folded += 2 * head.width();
  }
  const int own = heads.first.outputs - 2 * heads.groups[0].width();
  require(own >= 0, "The heads' sizes disagree.");
  heads.unary = weights.layer("unary", layout.labels, own + folded);
  return heads;
}

}  // namespace

Engine make_engine(InstructionSet kernels, const py::dict& arrays, int labels, bool is_typed,
                   bool integers) {
  const Weights weights(arrays, kernels, integers);
  const TableLayout layout{labels, is_typed};
  require(!is_typed || labels % typed::kPlaces == 1, "Typed tables need 1 + 4 K labels.");
  Engine engine{kernels, read_encoder(weights), {}, layout};
  engine.heads = read_heads(weights, engine.encoder.state_width(), layout);
  return engine;
}

}  // namespace nsr
