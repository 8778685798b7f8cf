#include "windows.hpp"

namespace nsr {
namespace {

// A Doc's tokens on the chain, and what may or must part each from the one before.
struct Chain {
  std::vector<int64_t> words;
  Mask can_break;  // It is not inside a known entity.
  Mask starts;     // It starts a sentence, or follows a closed token.
  Mask breaks;     // The same, but for a guess that does not bind.
  Mask guessed;    // Such a guess comes before it.
};

Chain read_chain(const Tokens& tokens, const Known& known, Range doc, bool guessed_starts_bind) {
  Chain chain;
  bool starts = true, breaks = true, guessed = false;
  for (int64_t token = doc.first; token < doc.second; ++token) {
    const bool is_closed = known.closed && known.closed[token];
    const bool is_guess = tokens.guessed[token] && !guessed_starts_bind;
    starts |= is_closed || tokens.starts[token];
    breaks |= is_closed || (tokens.starts[token] && !is_guess);
    guessed |= is_guess;
    if (is_closed || tokens[token].is_space) continue;
    const bool can_break = chain.words.empty() || !(known.continues && known.continues[token]);
    chain.words.push_back(token);
    chain.can_break.push_back(can_break);
    chain.starts.push_back(starts && can_break);
    chain.breaks.push_back(breaks && can_break);
    chain.guessed.push_back(guessed);
    starts = breaks = guessed = false;
  }
  return chain;
}

// The first token of each further window, at a sentence start if possible. The chain breaks there.
std::vector<int64_t> cut_chain(Chain& chain, const std::vector<std::vector<Range>>& links,
                               int64_t max_edges) {
  const std::vector<int64_t>& words = chain.words;
  int64_t total = words.size();
  for (const std::vector<Range>& group : links) total += group.size();
  if (total <= max_edges) return {};
  std::vector<int64_t> costs(words.size(), 1), cuts;
  for (const std::vector<Range>& group : links) {
    for (const Range& edge : group) {
      ++costs[std::lower_bound(words.begin(), words.end(), edge.second) - words.begin()];
    }
  }
  const std::vector<const uint8_t*> choices{chain.starts.data(), chain.can_break.data()};
  for (const auto& [word, end] : cut(costs.data(), costs.size(), max_edges, choices)) {
    // A known entity that is larger than a window stays whole all the same.
    if (!word || !chain.can_break[word]) continue;
    chain.breaks[word] = true;
    cuts.push_back(words[word]);
  }
  return cuts;
}

// Shares the edges out among the windows with these ends. Returns how many lie in none.
int64_t add_edges(const std::vector<Range>& edges, const std::vector<int64_t>& ends,
                  EdgeGroup& group) {
  int64_t dropped = 0;
  auto edge = edges.begin();
  for (const int64_t end : ends) {
    for (; edge < edges.end() && edge->first < end; ++edge) {
      if (edge->second < end) group.ends.insert(group.ends.end(), {edge->first, edge->second});
      dropped += edge->second >= end;
    }
    group.bounds.push_back(group.ends.size() / 2);
  }
  return dropped;
}

}  // namespace

Windows::Windows(const Tokens& tokens, const Known& known,
                 const std::vector<std::vector<int64_t>>& links, int64_t max_edges,
                 bool guessed_starts_bind)
    : on_chain(tokens.size()),
      fixed(tokens.size()),
      is_first(tokens.size()),
      is_last(tokens.size()),
      bounds{0},
      groups(1 + links.size()) {
  for (int64_t token = 0; token < tokens.size(); ++token) {
    on_chain[token] = !(tokens[token].is_space || (known.closed && known.closed[token]));
    if (on_chain[token]) fixed[token] = known.tags ? known.tags[token] : -1;
  }
  std::vector<size_t> next(links.size());
  std::vector<std::vector<Range>> own(links.size());
  for (size_t doc = 0; doc < tokens.docs(); ++doc) {
    const Range range{tokens.offsets[doc], tokens.offsets[doc + 1]};
    for (size_t group = 0; group < links.size(); ++group) {
      own[group].clear();
      const std::vector<int64_t>& ends = links[group];
      for (size_t& k = next[group]; k < ends.size() && ends[k] < range.second; k += 2) {
        if (ends[k] < range.first || ends[k + 1] <= ends[k] || ends[k + 1] >= range.second) {
          throw std::invalid_argument("A link must point forward within a Doc, Doc by Doc.");
        }
        if (on_chain[ends[k]] && on_chain[ends[k + 1]])
          own[group].emplace_back(ends[k], ends[k + 1]);
      }
    }
    if (range.first < range.second) {
      add_doc(tokens, known, range, own, max_edges, guessed_starts_bind);
    }
  }
}

void Windows::add_doc(const Tokens& tokens, const Known& known, Range doc,
                      std::vector<std::vector<Range>>& links, int64_t max_edges,
                      bool guessed_starts_bind) {
  Chain chain = read_chain(tokens, known, doc, guessed_starts_bind);
  std::vector<int64_t> ends = cut_chain(chain, links, max_edges);
  ends.push_back(doc.second);
  bounds.insert(bounds.end(), ends.begin(), ends.end());

  std::vector<Range> neighbours, across;
  neighbours.reserve(chain.words.size());
  for (size_t k = 0; k < chain.words.size(); ++k) {
    is_first[chain.words[k]] = chain.breaks[k];
    is_last[chain.words[k]] = k + 1 == chain.words.size() || chain.breaks[k + 1];
    if (chain.breaks[k]) continue;
    (chain.guessed[k] ? across : neighbours).emplace_back(chain.words[k - 1], chain.words[k]);
  }
  add_edges(neighbours, ends, groups[0]);
  add_edges(across, ends, bridges);
  for (size_t k = 0; k < links.size(); ++k) {
    const auto by_start = [](Range a, Range b) { return a.first < b.first; };
    if (ends.size() > 1) std::stable_sort(links[k].begin(), links[k].end(), by_start);
    dropped += add_edges(links[k], ends, groups[1 + k]);
  }
}

}  // namespace nsr
