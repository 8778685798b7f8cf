// Prediction from word types to spans, in one call. It keeps no state, so threads can share it.
#pragma once

#include "nn/kernels.hpp"
#include "spans.hpp"

namespace nsr {

struct InstructionSet {
  const CrfKernels* crf;
  const NnKernels* nn;
  bool has_vnni;
};

// Consecutive windows, with tokens counted as in `Words`.
struct Windows {
  struct Group {
    const int64_t* ends;    // [edges, 2], window by window
    const int64_t* starts;  // [windows + 1], among the edges
  };

  int count;
  const int64_t* bounds;      // [windows + 1], among the tokens
  std::vector<Group> groups;  // the chain first
};

// Which tags each token may take, and what name lists add to their scores.
struct Constraints {
  const int64_t* fixed;                 // [tokens]: a tag, or kUnknown
  const bool *is_first, *is_last;       // [tokens]: of a sentence
  const float *last_mask, *chain_mask;  // [labels], [table]: -inf for what is illegal
  const float* bonuses;                 // [tokens, labels], added to the unary scores; or null
};

// The scores of one window.
struct WindowScores {
  int64_t start;
  int tokens, chain_edges;
  std::vector<float> unary, tables;
  std::vector<int64_t> ends;
};

struct Engine {
  InstructionSet kernels;
  Encoder encoder;
  Heads heads;
  TableLayout layout;

  // Adds the new types' rows to `table`, and returns the states of `tokens` tokens.
  std::unique_ptr<float[]> encode(const NewTypes& types, float* table, const Words& words,
                                  int tokens) const;
  void score(const float* states, const Windows& windows, int index, WindowScores& scores) const;
  Spans search(const float* states, const Windows& windows, const Constraints& constraints,
               int max_sweeps, const SpanSettings& settings) const;
};

}  // namespace nsr
