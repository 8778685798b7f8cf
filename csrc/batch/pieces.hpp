// A vector for any word, from the vectors of its word pieces. See spacy_nsr/ml/pieces.py.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nsr {

class PieceTable {
 public:
  static constexpr int kRun = 4, kCodes = 256;  // a byte stands for a run of four numbers

  struct Casing {
    char32_t (*upper)(char32_t);
    char32_t (*lower)(char32_t);
  };

  // `codes` are [pieces, places], and `runs` [places, kCodes, kRun].
  PieceTable(std::vector<uint64_t> keys, std::vector<uint8_t> codes, std::vector<float> runs,
             Casing casing);

  // What finds a piece. One that `continues` a word is another than the same letters at its start.
  static uint64_t key(const std::u32string& letters, bool continues);

  int width() const { return places_ * kRun; }

  // The sum of the pieces' vectors over the root of their number. The word is read as it is,
  // capitalised or in lower case: the first of these that takes the fewest pieces.
  void write_vector(std::u32string word, float* vector) const;

 private:
  // The longest piece first, as in BERT. A letter that no piece has is passed over.
  std::vector<int32_t> cut(const std::u32string& word) const;
  int32_t find(uint64_t key) const;

  std::vector<uint64_t> keys_;
  std::vector<uint8_t> codes_;
  std::vector<float> runs_;
  Casing casing_;
  int places_;
  std::vector<int32_t> slots_;  // a hash table of pieces, with linear probing
};

}  // namespace nsr
