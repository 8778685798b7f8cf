// The shape of the graphs: which tokens an edge joins, and the windows that are decoded apart.
#pragma once

#include "tokens.hpp"

namespace nsr {

// What is settled about each token before the model is asked. All are null if nothing is.
struct Known {
  const int64_t* tags = nullptr;    // gold or preset, else -1
  const bool* continues = nullptr;  // whether that tag continues an entity
  const bool* closed = nullptr;     // tokens that take no part
};

struct EdgeGroup {
  std::vector<int64_t> ends;       // [edges, 2], window by window
  std::vector<int64_t> bounds{0};  // [windows + 1], among the edges
};

// A window is a Doc, or a stretch of one with over `max_edges`. Whitespace and closed tokens have
// no edges and are fixed outside. The chain passes over whitespace, so an entity can hold it, but
// neither starts nor ends on it.
//
// The chain breaks at every sentence start, so the network scores a guessed one as it does a given
// one. But across a guess lies a bridge: an edge with no scores, by which an entity can go on.
struct Windows {
  // Each of `links` lists its edges Doc by Doc, with the earlier token first.
  Windows(const Tokens& tokens, const Known& known, const std::vector<std::vector<int64_t>>& links,
          int64_t max_edges, bool guessed_starts_bind);

  int64_t count() const { return bounds.size() - 1; }

  Mask on_chain;
  std::vector<int64_t> fixed;     // each token's known tag, or -1
  Mask is_first, is_last;         // of the tokens that the chain and its bridges join
  std::vector<int64_t> bounds;    // [windows + 1], among the tokens
  std::vector<EdgeGroup> groups;  // the chain, and then the links
  EdgeGroup bridges;
  int64_t dropped = 0;  // links that would have joined two windows

 private:
  void add_doc(const Tokens& tokens, const Known& known, Range doc,
               std::vector<std::vector<Range>>& links, int64_t max_edges, bool guessed_starts_bind);
};

}  // namespace nsr
