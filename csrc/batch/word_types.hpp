// From a distinct word to its rows in an encoder's tables, and its piece vector.
#pragma once

#include "nn/kernels.hpp"
#include "pieces.hpp"
#include "tokens.hpp"

namespace nsr {

struct TypeTables {
  // A word's characters stand between two marks, and are padded with 0. A long one loses its
  // middle.
  static constexpr char32_t kStartMark = 2, kEndMark = 3;
  static constexpr size_t kHalf = NewTypes::kLetters / 2 - 1;

  void describe(std::u32string text, uint64_t lower, uint64_t shape, NewTypes& types) const {
    if (pieces) {
      types.pieces.resize(types.pieces.size() + pieces->width());
      pieces->write_vector(text, &types.pieces[types.pieces.size() - pieces->width()]);
    }
    if (text.size() > 2 * kHalf) text.erase(kHalf, text.size() - 2 * kHalf);
    types.chars.push_back(kStartMark);
    for (const char32_t letter : text) types.chars.push_back(letter % char_rows);
    types.chars.push_back(kEndMark);
    types.chars.insert(types.chars.end(), 2 * kHalf - text.size(), 0);
    const auto [found, after] = std::equal_range(words.begin(), words.end(), int64_t(lower));
    types.words.push_back(found < after ? after - words.begin() : 0);
    types.shapes.push_back(shape % shape_rows);
  }

  int char_rows, shape_rows;
  std::vector<int64_t> words;  // the sorted hashes of the lower-cased words with rows 1, 2, ...
  std::shared_ptr<const PieceTable> pieces;  // if the encoder reads any

  int piece_width() const { return pieces ? pieces->width() : 0; }
};

}  // namespace nsr
