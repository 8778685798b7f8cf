// The built-in rules for skip edges, which join the repeats of a word within a Doc.
#pragma once

#include "tokens.hpp"

namespace nsr {

enum class Linked {
  kAll,      // tokens with a letter, but for stop words in lower case
  kLong,     // tokens with a letter, but for short words in lower case
  kContent,  // tokens with a letter, but for stop words
  kCapitalised,
};

struct LinkRule {
  Linked words;
  bool ignore_case;
  int64_t reach;     // each mention is joined to this many of the next
  double max_share;  // of its Doc: a commoner word gets no edges
  int64_t max_edges;
};

// A Doc would have more than `max_edges`.
struct TooManyLinks {
  int64_t tokens, edges;
};

// [edges, 2], Doc by Doc, with the earlier token first.
std::vector<int64_t> link_repeats(const Tokens& tokens, const LinkRule& rule);

}  // namespace nsr
