// Prediction from word types to spans. It keeps no state, so threads can share it.
#pragma once

#include "batch/windows.hpp"
#include "nn/kernels.hpp"
#include "spans.hpp"

namespace nsr {

struct InstructionSet {
  const CrfKernels* crf;
  const NnKernels* nn;
  bool has_vnni;
};

// Which tags are legal, and what name lists add to their scores.
struct Constraints {
  const float *last_mask, *chain_mask;  // [labels], [table]: -inf for what is illegal
  const float* bonuses;                 // [tokens, labels], from the first window on; or null
};

// The encoder's states of the tokens from `start` on.
struct States {
  int64_t start;
  std::unique_ptr<float[]> values;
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

  // Adds the new types' rows to `table`, and gives the states of these tokens at least.
  States encode(const NewTypes& types, float* table, Words words, Range tokens) const;
  void score(const States& states, const Windows& windows, int index, WindowScores& scores) const;
  Spans search(const States& states, const Windows& windows, Range indices,
               const Constraints& constraints, int max_sweeps, const SpanSettings& settings) const;
};

}  // namespace nsr
