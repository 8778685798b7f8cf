// The entities in a window's tags, and how sure its graph is of each.
#pragma once

#include "crf/kernels.hpp"

namespace nsr {

// Sets of tags whose probability is wanted at every token, such as those of one label.
// The probability is that of the last of SpanSettings::views.
struct TagSets {
  const int64_t* of_tags = nullptr;  // [labels]: each tag's set, or -1 for none
  int count = 0;
};

// What a search for spans needs to know of the tags, and how to weigh what it finds.
struct SpanSettings {
  // [labels]: 0 for a tag that may start a sentence, and -inf for one that continues an entity.
  const float* first_mask;
  std::vector<View> views;
  // Weigh by belief propagation on the whole graph, which calibrations of format 1 were fitted to.
  bool loopy;
  TagSets sets;
};

struct Spans {
  std::vector<int64_t> extents;  // [spans, 3]: first token, last token, first tag
  std::vector<float> evidence;   // [spans, views]: the probability of the span's tags
  std::vector<float> marginals;  // [tokens, sets]
};

// Appends the entities that start at a token whose tag `fixed` leaves unknown, and all tokens'
// marginals. The graph's first `chain_edges` edges are the chain. `offset` is added to
// the tokens.
void add_spans(const CrfKernels& kernels, const Graph& graph, int chain_edges, const Labels& tags,
               const int64_t* fixed, const SpanSettings& settings, int64_t offset, Spans& spans);

}  // namespace nsr
