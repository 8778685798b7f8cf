#include "tokens.hpp"

namespace nsr {

// Where a token's mark is unset, sentences end after full stops and at blank lines. A single line
// break is no boundary, since a name in wrapped text may hold one.
Tokens::Tokens(const Token* rows, std::vector<int64_t> given_offsets, Strings given_strings,
               const uint64_t* full_stops, size_t n_full_stops)
    : rows(rows),
      offsets(std::move(given_offsets)),
      strings(std::move(given_strings)),
      starts(size()),
      guessed(size()) {
  const auto ends_sentence = [&](int64_t token) {
    if (!rows[token].is_space) {
      return std::binary_search(full_stops, full_stops + n_full_stops, rows[token].orth);
    }
    const std::u32string space = text(token);
    return std::count(space.begin(), space.end(), U'\n') > 1;
  };
  for (size_t doc = 0; doc < docs(); ++doc) {
    bool has_word = false, has_ended = false;
    for (int64_t token = offsets[doc]; token < offsets[doc + 1]; ++token) {
      const Token& row = rows[token];
      starts[token] = row.sent_start == 1 || token == offsets[doc];
      has_ended |= !row.is_alpha && ends_sentence(token);
      // Closing quotes and brackets stay with the sentence that they follow.
      if (row.is_punct || row.is_space) continue;
      if (has_word && has_ended && !row.sent_start) starts[token] = guessed[token] = true;
      has_word = true, has_ended = false;
    }
  }
}

bool Tokens::has_letter(int64_t token) const {
  if (rows[token].is_alpha || rows[token].is_punct) return rows[token].is_alpha;
  // Vowel signs and other marks make a word of many scripts fail `is_alpha`.
  const std::u32string word = text(token);
  return std::any_of(word.begin(), word.end(), strings.is_letter);
}

}  // namespace nsr
