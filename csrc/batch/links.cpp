#include "links.hpp"

namespace nsr {
namespace {

// In a short Doc the name that it is about has a large share, so the share says nothing there.
constexpr double kAlwaysRare = 20;
constexpr uint64_t kShort = 4;  // letters

bool is_chosen(const Tokens& tokens, int64_t token, Linked words) {
  if (words == Linked::kCapitalised) return tokens.is_capitalised(token);
  const Token& row = tokens[token];
  if (words == Linked::kLong) {
    return !(row.is_lower && row.length <= kShort) && tokens.has_letter(token);
  }
  const bool may_be_name = words == Linked::kAll && row.orth != row.lower;
  return (!row.is_stop || may_be_name) && tokens.has_letter(token);
}

}  // namespace

std::vector<int64_t> link_repeats(const Tokens& tokens, const LinkRule& rule) {
  std::vector<int64_t> edges;
  std::vector<std::pair<uint64_t, int64_t>> mentions;  // a word, and its token
  std::vector<int64_t> counts;                         // of the edges that start at each mention
  for (size_t doc = 0; doc < tokens.docs(); ++doc) {
    mentions.clear();
    for (int64_t token = tokens.offsets[doc]; token < tokens.offsets[doc + 1]; ++token) {
      if (!is_chosen(tokens, token, rule.words)) continue;
      mentions.emplace_back(rule.ignore_case ? tokens[token].lower : tokens[token].orth, token);
    }
    std::sort(mentions.begin(), mentions.end());

    const int64_t length = tokens.offsets[doc + 1] - tokens.offsets[doc], size = mentions.size();
    counts.assign(size, 0);
    for (int64_t first = 0, end = 0; first < size; first = end) {
      while (end < size && mentions[end].first == mentions[first].first) ++end;
      if (end - first > std::max(kAlwaysRare, rule.max_share * length)) continue;
      for (int64_t k = first; k < end; ++k) counts[k] = std::min(rule.reach, end - k - 1);
    }
    const int64_t total = std::accumulate(counts.begin(), counts.end(), int64_t{0});
    if (total > rule.max_edges) throw TooManyLinks{length, total};
    for (int64_t k = 0; k < size; ++k) {
      for (int64_t step = 1; step <= counts[k]; ++step) {
        edges.insert(edges.end(), {mentions[k].second, mentions[k + step].second});
      }
    }
  }
  return edges;
}

}  // namespace nsr
