#include "reading.hpp"

namespace nsr {
namespace {

// A longer sentence is read in parts, so that text with no boundaries still fills many rows.
constexpr int64_t kMaxSequence = 256;
// A word's marks are bits: the start of a sentence, a line break and a tab before, the two after.
constexpr int64_t kStart = 1, kLineBreak = 2, kTab = 4, kAfter = 4;

int64_t layout_of(const std::u32string& space) {
  if (space.find_first_of(U"\n\r\v\f\x85\u2028\u2029") != space.npos) return kLineBreak;
  return space.find(U'\t') != space.npos ? kTab : 0;
}

// Appends a Doc's tokens other than whitespace, and their marks.
void add_words(const Tokens& tokens, size_t doc, bool has_layout, Words& words) {
  const size_t first = words.tokens.size();
  int64_t start = 0, layout = 0;
  for (int64_t token = tokens.offsets[doc]; token < tokens.offsets[doc + 1]; ++token) {
    if (tokens.starts[token]) start = kStart;
    if (tokens[token].is_space) {
      if (has_layout && words.tokens.size() > first) layout |= layout_of(tokens.text(token));
      continue;
    }
    if (layout) words.marks.back() |= layout * kAfter;
    words.tokens.push_back(token);
    words.marks.push_back(start | layout);
    start = layout = 0;
  }
}

// Divides the words from `first` on, which are one Doc's, into sequences.
void add_sequences(int64_t first, int64_t context, Words& words) {
  std::vector<int64_t>& lengths = words.lengths;
  const int64_t count = words.tokens.size(), longest = std::max(kMaxSequence, context);
  for (int64_t start = first, end; start < count; start = end) {
    for (end = start + 1; end < count && !(words.marks[end] & kStart);) ++end;
    const int64_t size = end - start, parts = (size + longest - 1) / longest;
    if (start > first && lengths.back() + size <= context) {
      lengths.back() += size;
      continue;
    }
    for (int64_t part = 0; part < parts; ++part) lengths.push_back((size + part) / parts);
  }
}

}  // namespace

Reading::Reading(const Tokens& tokens, const ReadingRule& rule) {
  Mask starts_topic;  // of sequences
  for (size_t doc = 0; doc < tokens.docs(); ++doc) {
    const int64_t first = words.tokens.size();
    add_words(tokens, doc, rule.has_layout, words);
    add_sequences(first, rule.context, words);
    if (starts_topic.size() < words.lengths.size()) starts_topic.push_back(true);
    starts_topic.resize(words.lengths.size());
  }
  const int64_t sequences = words.lengths.size();
  bounds.resize(sequences + 1);
  std::partial_sum(words.lengths.begin(), words.lengths.end(), bounds.begin() + 1);
  // A topic ends with its pass, so passes divide between Docs if they can.
  passes = cut(words.lengths.data(), sequences, rule.max_pass,
               {rule.topic_reach ? starts_topic.data() : nullptr});
  for (const Range& pass : passes) starts_topic[pass.first] = true;
  for (int64_t first = 0, end; first < sequences; first = end) {
    for (end = first + 1; end < sequences && !starts_topic[end];) ++end;
    for (int64_t word = bounds[first]; word < bounds[end]; ++word) {
      words.firsts.push_back(std::max(word - rule.topic_reach, bounds[first]));
      words.lasts.push_back(std::min(word + rule.topic_reach, bounds[end] - 1));
    }
  }
}

Range Reading::sequences_around(Range tokens) const {
  const auto word_at = [&](int64_t token) {
    return std::lower_bound(words.tokens.begin(), words.tokens.end(), token) - words.tokens.begin();
  };
  const auto sequence_after = [&](int64_t word) {
    return std::upper_bound(bounds.begin(), bounds.end(), word) - bounds.begin();
  };
  const int64_t first = word_at(tokens.first), end = word_at(tokens.second);
  if (first == end) return {0, 0};
  return {sequence_after(words.firsts[first]) - 1, sequence_after(words.lasts[end - 1])};
}

Words Reading::part(Range sequences) const {
  const int64_t start = bounds[sequences.first], end = bounds[sequences.second];
  Words part;
  part.tokens.assign(words.tokens.begin() + start, words.tokens.begin() + end);
  part.marks.assign(words.marks.begin() + start, words.marks.begin() + end);
  part.lengths.assign(words.lengths.begin() + sequences.first,
                      words.lengths.begin() + sequences.second);
  part.firsts.resize(end - start), part.lasts.resize(end - start);
  for (int64_t word = start; word < end; ++word) {
    part.firsts[word - start] = std::max(words.firsts[word], start) - start;
    part.lasts[word - start] = std::min(words.lasts[word], end - 1) - start;
  }
  return part;
}

}  // namespace nsr
