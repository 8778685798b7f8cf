// The model's input, as training and the engine both get it: tokens, links, windows and reading.
#include "arrays.hpp"
#include "batch/links.hpp"
#include "batch/reading.hpp"
#include "batch/word_types.hpp"

namespace nsr {
namespace {

using Hashes = Array<uint64_t>;

std::u32string letters_of(py::handle text) {
  require(PyUnicode_Check(text.ptr()), "A token's text must be a string.");
  std::u32string letters(PyUnicode_GET_LENGTH(text.ptr()), 0);
  for (size_t k = 0; k < letters.size(); ++k) letters[k] = PyUnicode_READ_CHAR(text.ptr(), k);
  return letters;
}

template <class T>
std::vector<T> copy_of(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

// A property that shows one of its owner's vectors as an array of T.
template <class T, class Owner, class Value>
auto view(std::vector<Value> Owner::* member) {
  static_assert(sizeof(T) == sizeof(Value));
  return [member](py::handle owner) {
    const std::vector<Value>& values = owner.cast<const Owner&>().*member;
    return Array<T>(values.size(), reinterpret_cast<const T*>(values.data()), owner);
  };
}

Indices pairs(const std::vector<int64_t>& ends) {
  return Indices({py::ssize_t(ends.size() / 2), py::ssize_t(2)}, ends.data());
}

// `strings` is a StringStore. The table is not copied.
Tokens read_tokens(const Hashes& table, std::vector<int64_t> offsets, py::object strings,
                   const Hashes& full_stops) {
  require(!offsets.empty() && !offsets[0] && std::is_sorted(offsets.begin(), offsets.end()) &&
              offsets.back() <= kMostItems,
          "The Docs' offsets must ascend from 0.");
  const uint64_t* rows = sized(table, offsets.back() * sizeof(Token) / sizeof(uint64_t), "table");
  const Strings texts{[strings](uint64_t hash) { return letters_of(strings[py::int_(hash)]); },
                      [](char32_t letter) -> bool { return Py_UNICODE_ISALPHA(letter); },
                      [](char32_t letter) -> bool { return Py_UNICODE_ISUPPER(letter); }};
  return {reinterpret_cast<const Token*>(rows), std::move(offsets), texts, full_stops.data(),
          size_t(full_stops.size())};
}

bool has_entities(const Tokens& tokens) {
  constexpr uint64_t kBegins = 3;
  return std::any_of(tokens.rows, tokens.rows + tokens.size(),
                     [](const Token& token) { return token.ent_iob == kBegins; });
}

// Raises OverflowError(tokens, edges) for a Doc with too many.
Indices link(const Tokens& tokens, Linked words, bool ignore_case, int64_t reach, double max_share,
             int64_t max_edges) {
  try {
    return pairs(link_repeats(tokens, {words, ignore_case, reach, max_share, max_edges}));
  } catch (const TooManyLinks& doc) {
    py::set_error(PyExc_OverflowError, py::make_tuple(doc.tokens, doc.edges));
    throw py::error_already_set();
  }
}

Windows make_windows(const Tokens& tokens,
                     const std::optional<std::tuple<Indices, Flags, Flags>>& given,
                     const std::vector<Indices>& groups, int64_t max_edges,
                     bool guessed_starts_bind) {
  Known known;
  if (given) {
    const auto& [tags, continues, closed] = *given;
    known = {sized(tags, tokens.size(), "tags"), sized(continues, tokens.size(), "continues"),
             sized(closed, tokens.size(), "closed")};
  }
  require(max_edges > 0, "A window needs room for an edge.");
  std::vector<std::vector<int64_t>> links;
  for (const Indices& ends : groups) {
    within(ends, ends.size() / 2 * 2, 0, tokens.size(), "links");
    links.push_back(copy_of(ends));
  }
  return {tokens, known, links, max_edges, guessed_starts_bind};
}

Range checked(const Windows& windows, Range indices) {
  require(
      0 <= indices.first && indices.first <= indices.second && indices.second <= windows.count(),
      "There are no such windows.");
  return indices;
}

// A group's edges in these windows, with tokens counted from the first window's start.
Indices edges_in(const Windows& windows, Range indices, const EdgeGroup& group) {
  const auto [first, last] = checked(windows, indices);
  std::vector<int64_t> ends(group.ends.begin() + 2 * group.bounds[first],
                            group.ends.begin() + 2 * group.bounds[last]);
  for (int64_t& token : ends) token -= windows.bounds[first];
  return pairs(ends);
}

// Runs of these windows with at most `max_size` tokens and edges, or else of one window.
std::vector<Range> parts_of(const Windows& windows, Range indices, int64_t max_size) {
  const auto [first, last] = checked(windows, indices);
  std::vector<int64_t> sizes;
  for (int64_t k = first; k < last; ++k) {
    sizes.push_back(windows.bounds[k + 1] - windows.bounds[k]);
    for (const EdgeGroup& group : windows.groups)
      sizes.back() += group.bounds[k + 1] - group.bounds[k];
  }
  std::vector<Range> parts = cut(sizes.data(), sizes.size(), std::max<int64_t>(max_size, 1), {});
  for (Range& part : parts) part = {first + part.first, first + part.second};
  return parts;
}

std::vector<Words> passes_of(const Reading& reading) {
  std::vector<Words> passes;
  for (const Range& pass : reading.passes) passes.push_back(reading.part(pass));
  return passes;
}

py::tuple describe(const TypeTables& tables, const py::list& texts, const Hashes& lowers,
                   const Hashes& shapes) {
  const py::ssize_t count = texts.size();
  const uint64_t *lower = sized(lowers, count, "lowers"), *shape = sized(shapes, count, "shapes");
  NewTypes types;
  for (const py::handle text : texts) tables.describe(letters_of(text), *lower++, *shape++, types);
  return py::make_tuple(Indices({count, py::ssize_t(types.kLetters)}, types.chars.data()),
                        to_array<int64_t>(types.words), to_array<int64_t>(types.shapes),
                        Scores({count, py::ssize_t(tables.piece_width())}, types.pieces.data()));
}

std::shared_ptr<PieceTable> read_pieces(const Hashes& keys, const Array<uint8_t>& codes,
                                        const Scores& runs) {
  const py::ssize_t places = runs.size() / PieceTable::kCodes / PieceTable::kRun;
  require(places > 0 && keys.size() <= kMostItems, "The table of pieces has the wrong size.");
  sized(codes, keys.size() * places, "codes");
  const PieceTable::Casing casing{[](char32_t c) -> char32_t { return Py_UNICODE_TOUPPER(c); },
                                  [](char32_t c) -> char32_t { return Py_UNICODE_TOLOWER(c); }};
  return std::make_shared<PieceTable>(copy_of(keys), copy_of(codes), copy_of(runs), casing);
}

std::vector<Range> cut_costs(const Indices& costs, int64_t budget,
                             const std::vector<Flags>& given) {
  require(budget > 0, "The budget must be positive.");
  std::vector<const uint8_t*> choices;
  for (const Flags& flags : given) {
    choices.push_back(reinterpret_cast<const uint8_t*>(sized(flags, costs.size(), "choices")));
  }
  return cut(within(costs, costs.size(), 0, INT32_MAX, "costs"), costs.size(), budget, choices);
}

}  // namespace

void bind_batch(py::module_& module) {
  module.def("cut", cut_costs);
  py::enum_<Linked>(module, "Linked")
      .value("all", Linked::kAll)
      .value("long", Linked::kLong)
      .value("content", Linked::kContent)
      .value("capitalised", Linked::kCapitalised);
  py::class_<Tokens>(module, "Tokens")
      .def(py::init(&read_tokens), py::arg("table").noconvert(), py::arg("offsets"),
           py::arg("strings"), py::arg("full_stops"), py::keep_alive<1, 2>())
      .def_property_readonly("starts", view<bool>(&Tokens::starts))
      .def_property_readonly("has_entities", has_entities)
      .def("link", link);
  py::class_<Windows>(module, "Windows")
      .def(py::init(&make_windows))
      .def_property_readonly("on_chain", view<bool>(&Windows::on_chain))
      .def_property_readonly("fixed", view<int64_t>(&Windows::fixed))
      .def_property_readonly("is_first", view<bool>(&Windows::is_first))
      .def_property_readonly("is_last", view<bool>(&Windows::is_last))
      .def_property_readonly("bounds", view<int64_t>(&Windows::bounds))
      .def_readonly("dropped", &Windows::dropped)
      .def("__len__", &Windows::count)
      .def("edges", [](const Windows& all, Range indices,
                       size_t group) { return edges_in(all, indices, all.groups.at(group)); })
      .def("bridges",
           [](const Windows& all, Range indices) { return edges_in(all, indices, all.bridges); })
      .def("parts", parts_of);
  py::class_<Words>(module, "Words")
      .def_property_readonly("tokens", view<int64_t>(&Words::tokens))
      .def_property_readonly("marks", view<int64_t>(&Words::marks))
      .def_property_readonly("firsts", view<int64_t>(&Words::firsts))
      .def_property_readonly("lasts", view<int64_t>(&Words::lasts))
      .def_readonly("lengths", &Words::lengths);
  py::class_<Reading>(module, "Reading")
      .def(py::init([](const Tokens& tokens, uint32_t context, uint32_t topic_reach,
                       uint32_t max_pass, bool has_layout) {
        require(max_pass > 0, "A pass needs room for a word.");
        return Reading(tokens, {context, topic_reach, max_pass, has_layout});
      }))
      .def("passes", passes_of);
  py::class_<PieceTable, std::shared_ptr<PieceTable>>(module, "PieceTable")
      .def(py::init(&read_pieces), py::arg("keys"), py::arg("codes"), py::arg("runs"))
      .def_static("key", [](const py::str& letters, bool continues) {
        return PieceTable::key(letters_of(letters), continues);
      });
  py::class_<TypeTables>(module, "TypeTables")
      .def(py::init([](int char_rows, int shape_rows, const Indices& words,
                       std::shared_ptr<PieceTable> pieces) {
        require(char_rows > int(TypeTables::kEndMark) && shape_rows > 0, "A table is too small.");
        return TypeTables{char_rows, shape_rows, copy_of(words), std::move(pieces)};
      }))
      .def("describe", describe);
}

}  // namespace nsr
