#include "pieces.hpp"

#include <algorithm>
#include <cmath>

namespace nsr {
namespace {

constexpr size_t kLongestPiece = 25, kLongestWord = 64;
constexpr int32_t kNone = -1;

// A letter at a time, so that one pass gives the keys of all beginnings.
// No letter reaches the bit that marks a continuation.
uint64_t first_hash(bool continues) {
  return 0xCBF29CE484222325 ^ uint64_t { continues } << 40;
}
uint64_t next_hash(uint64_t hash, char32_t letter) {
  hash = (hash ^ letter) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}
size_t home(uint64_t key, size_t slots) { return (key ^ key >> 32) & (slots - 1); }

// BERT makes a word of each punctuation mark and each Chinese character.
bool stands_alone(char32_t c) {
  if (c < 0x80) return !(('0' <= c && c <= '9') || ('a' <= (c | 0x20) && (c | 0x20) <= 'z'));
  return (0x2000 <= c && c <= 0x206F) || (0x3400 <= c && c <= 0x9FFF);
}

}  // namespace

PieceTable::PieceTable(std::vector<uint64_t> keys, std::vector<uint8_t> codes,
                       std::vector<float> runs, Casing casing)
    : keys_(std::move(keys)),
      codes_(std::move(codes)),
      runs_(std::move(runs)),
      casing_(casing),
      places_(static_cast<int>(runs_.size() / kCodes / kRun)) {
  size_t size = 1;
  while (size <= 4 * keys_.size()) size *= 2;
  slots_.assign(size, kNone);
  for (size_t piece = 0; piece < keys_.size(); ++piece) {
    size_t slot = home(keys_[piece], size);
    while (slots_[slot] != kNone) slot = (slot + 1) & (size - 1);
    slots_[slot] = static_cast<int32_t>(piece);
  }
}

uint64_t PieceTable::key(const std::u32string& letters, bool continues) {
  uint64_t hash = first_hash(continues);
  for (const char32_t letter : letters) hash = next_hash(hash, letter);
  return hash;
}

int32_t PieceTable::find(uint64_t key) const {
  size_t slot = home(key, slots_.size());
  while (slots_[slot] != kNone && keys_[slots_[slot]] != key) {
    slot = (slot + 1) & (slots_.size() - 1);
  }
  return slots_[slot];
}

std::vector<int32_t> PieceTable::cut(const std::u32string& word) const {
  std::vector<int32_t> pieces;
  uint64_t hashes[kLongestPiece];
  for (size_t start = 0; start < word.size();) {
    const bool is_alone = stands_alone(word[start]);
    uint64_t hash = first_hash(start && !is_alone && !stands_alone(word[start - 1]));
    size_t length = 0;
    do {
      hash = hashes[length] = next_hash(hash, word[start + length]);
    } while (++length < kLongestPiece && start + length < word.size() && !is_alone &&
             !stands_alone(word[start + length]));
    int32_t piece;
    while ((piece = find(hashes[length - 1])) == kNone && length > 1) --length;
    if (piece != kNone) pieces.push_back(piece);
    start += length;
  }
  return pieces;
}

void PieceTable::write_vector(std::u32string word, float* vector) const {
  word.resize(std::min(word.size(), kLongestWord));
  std::vector<int32_t> pieces = cut(word);
  for (const auto first_case : {casing_.upper, casing_.lower}) {
    if (pieces.size() < 2) break;
    std::u32string recased(word.size(), first_case(word[0]));
    std::transform(word.begin() + 1, word.end(), recased.begin() + 1, casing_.lower);
    if (recased == word) continue;
    const std::vector<int32_t> others = cut(recased);
    if (!others.empty() && others.size() < pieces.size()) pieces = others;
  }
  std::fill_n(vector, width(), 0.0f);
  for (const int32_t piece : pieces) {
    const float scale = 1 / std::sqrt(float(pieces.size()));
    for (int place = 0; place < places_; ++place) {
      const float* run = &runs_[(place * kCodes + codes_[size_t(piece) * places_ + place]) * kRun];
      for (int k = 0; k < kRun; ++k) vector[place * kRun + k] += scale * run[k];
    }
  }
}

}  // namespace nsr
