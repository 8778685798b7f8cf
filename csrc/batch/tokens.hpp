// The tokens of several Docs, end to end, and where their sentences start.
#pragma once

#include <functional>
#include <string>

#include "ranges.hpp"

namespace nsr {

// A row of `Doc.to_array`, with the attributes that spacy_nsr/text/tokens.py asks for.
struct Token {
  uint64_t orth, lower, shape, vector_key;
  uint64_t is_space, is_punct, is_alpha, is_stop, is_ascii, is_lower, length;
  uint64_t sent_start;  // 1 if it starts a sentence, 0 if that is unset
  uint64_t ent_iob;
};

// What Python knows of the tokens' texts. These need the GIL.
struct Strings {
  std::function<std::u32string(uint64_t hash)> text;
  bool (*is_letter)(char32_t);
  bool (*is_upper)(char32_t);
};

struct Tokens {
  // `full_stops` are the sorted hashes of the marks that end a sentence.
  Tokens(const Token* rows, std::vector<int64_t> offsets, Strings strings,
         const uint64_t* full_stops, size_t n_full_stops);

  int64_t size() const { return offsets.back(); }
  size_t docs() const { return offsets.size() - 1; }
  const Token& operator[](int64_t token) const { return rows[token]; }
  std::u32string text(int64_t token) const { return strings.text(rows[token].orth); }
  bool has_letter(int64_t token) const;
  bool is_capitalised(int64_t token) const { return strings.is_upper(text(token)[0]); }

  const Token* rows;
  std::vector<int64_t> offsets;  // [docs + 1]
  Strings strings;
  Mask starts;   // of sentences
  Mask guessed;  // those starts that the Doc did not come with
};

}  // namespace nsr
