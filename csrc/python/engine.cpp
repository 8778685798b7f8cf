// Calling the engine: word types are looked up under the GIL, and all the rest runs without it.
#include <string_view>

#include "arrays.hpp"
#include "batch/reading.hpp"
#include "batch/word_types.hpp"
#include "tagger/type_cache.hpp"

namespace nsr {
namespace {

uint64_t mix(uint64_t key, uint64_t more) { return (key ^ key >> 29) * 0x9E3779B97F4A7C15 + more; }

// What one call needs of the words around some windows.
struct Piece {
  Range tokens;
  Words words;
  TypeCache::Lease lease;
  NewTypes types;
  Scores vectors;  // which `types` points into
};

class CachedEngine {
 public:
  // With `vectors_may_change`, a word's vector is fetched at every call, and is part of its key.
  CachedEngine(InstructionSet kernels, const py::dict& weights, int labels, bool is_typed,
               bool integers, TypeTables tables, bool vectors_may_change, size_t cache_bytes)
      : engine_(make_engine(kernels, weights, labels, is_typed, integers)),
        tables_(std::move(tables)),
        vectors_may_change_(vectors_may_change),
        cache_(cache_bytes, engine_.encoder.types.outputs) {
    const Encoder& encoder = engine_.encoder;
    require(tables_.char_rows == encoder.trigrams[0].rows &&
                tables_.shape_rows == encoder.shapes.rows &&
                tables_.piece_width() == encoder.piece_width &&
                int(tables_.words.size()) < encoder.words.rows,
            "The encoder's tables have the wrong number of rows.");
  }

  // `vectors_of` takes token indices, and gives their vectors.
  py::tuple search(const Tokens& tokens, const Reading& reading, const Windows& windows,
                   Range indices, const py::function& vectors_of,
                   const std::optional<Scores>& bonuses, const Scores& first_mask,
                   const Scores& last_mask, const Scores& chain_mask, int max_sweeps,
                   const Views& views, bool loopy, const Sets& sets) {
    Piece piece = look_up(tokens, reading, windows, indices, vectors_of);
    const TableLayout layout = engine_.layout;
    const int64_t cells = (piece.tokens.second - piece.tokens.first) * layout.labels;
    const Constraints constraints{sized(last_mask, layout.labels, "last_mask"),
                                  sized(chain_mask, layout.size(), "chain_mask"),
                                  bonuses ? sized(*bonuses, cells, "bonuses") : nullptr};
    const SpanSettings settings = span_settings(first_mask, layout.labels, views, loopy, sets);
    const auto fixed = windows.fixed.begin();
    require(std::all_of(fixed + piece.tokens.first, fixed + piece.tokens.second,
                        [&](int64_t tag) { return kUnknown <= tag && tag < layout.labels; }),
            "A known tag is out of range.");
    Spans spans;
    {
      const py::gil_scoped_release release;
      spans = engine_.search(encode(piece), windows, indices, constraints, max_sweeps, settings);
    }
    piece.lease.publish();
    return to_arrays(spans);
  }

  // A window's unary scores and tables, flat and with no constraints.
  py::tuple scores(const Tokens& tokens, const Reading& reading, const Windows& windows, int index,
                   const py::function& vectors_of) {
    Piece piece = look_up(tokens, reading, windows, {index, index + 1}, vectors_of);
    WindowScores scores;
    engine_.score(encode(piece), windows, index, scores);
    piece.lease.publish();
    return py::make_tuple(to_array<float>(scores.unary), to_array<float>(scores.tables));
  }

  size_t cached_types() const { return cache_.size(); }

 private:
  States encode(Piece& piece) const {
    return engine_.encode(piece.types, piece.lease.table->values, std::move(piece.words),
                          piece.tokens);
  }

  Piece look_up(const Tokens& tokens, const Reading& reading, const Windows& windows, Range indices,
                const py::function& vectors_of) {
    require(0 <= indices.first && indices.first <= indices.second &&
                indices.second <= windows.count() && windows.bounds.back() == tokens.size() &&
                windows.groups.size() == engine_.heads.groups.size(),
            "The windows must be these tokens', with a group of edges for each head.");
    Piece piece;
    piece.tokens = {windows.bounds[indices.first], windows.bounds[indices.second]};
    Words& words = piece.words = reading.part(reading.sequences_around(piece.tokens));

    std::vector<uint64_t> keys;
    std::vector<int64_t> examples;  // a token of each type
    std::unordered_map<uint64_t, int64_t> types(words.count());
    for (int word = 0; word < words.count(); ++word) {
      require(words.tokens[word] < tokens.size() && words.marks[word] < engine_.encoder.marks.rows,
              "The reading must be of these tokens, and for this encoder.");
      const Token& token = tokens[words.tokens[word]];
      const uint64_t key = mix(mix(mix(token.orth, token.lower), token.shape), token.vector_key);
      const auto [type, is_new] = types.try_emplace(key, keys.size());
      if (is_new) keys.push_back(key), examples.push_back(words.tokens[word]);
      words.rows.push_back(type->second);
    }

    const size_t width = engine_.encoder.vector_width;
    const auto fetch = [&](const std::vector<int64_t>& wanted) -> const float* {
      if (!width || wanted.empty()) return nullptr;
      piece.vectors = vectors_of(to_array<int64_t>(wanted)).cast<Scores>();
      return sized(piece.vectors, wanted.size() * width, "vectors");
    };
    const float* vectors = vectors_may_change_ ? fetch(examples) : nullptr;
    for (size_t type = 0; vectors && type < keys.size(); ++type) {
      const std::string_view bytes(reinterpret_cast<const char*>(vectors + type * width),
                                   width * sizeof(float));
      keys[type] = mix(keys[type], std::hash<std::string_view>()(bytes));
    }
    const TypeCache::Lease& lease = piece.lease = cache_.lease(std::move(keys));
    for (int64_t& row : words.rows) row = lease.rows[row];

    std::vector<int64_t> missing;
    for (const size_t type : lease.missing) missing.push_back(examples[type]);
    if (!vectors_may_change_) vectors = fetch(missing);
    for (size_t k = 0; k < missing.size(); ++k) {
      const Token& token = tokens[missing[k]];
      tables_.describe(tokens.text(missing[k]), token.lower, token.shape, piece.types);
      piece.types.vectors.push_back(vectors + (vectors_may_change_ ? lease.missing[k] : k) * width);
      piece.types.rows.push_back(lease.rows[lease.missing[k]]);
    }
    return piece;
  }

  const Engine engine_;
  const TypeTables tables_;
  const bool vectors_may_change_;
  TypeCache cache_;
};

}  // namespace

void bind_engine(py::module_& module) {
  py::class_<CachedEngine>(module, "Engine")
      .def(py::init<InstructionSet, const py::dict&, int, bool, bool, TypeTables, bool, size_t>())
      .def("search", &CachedEngine::search)
      .def("scores", &CachedEngine::scores)
      .def_property_readonly("cached_types", &CachedEngine::cached_types);
}

}  // namespace nsr
