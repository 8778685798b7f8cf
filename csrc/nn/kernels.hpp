// The network's kernels: one table of functions for each instruction set. The PyTorch modules in
// spacy_nsr/ml/modules define what they compute.
#pragma once

#include "linear.hpp"

namespace nsr {

// One direction of an LSTM layer in training, and the sequences that it reads.
struct Recurrence {
  const float* weights;  // [4 width, width], from the last state to the gates
  int width;
  std::vector<int64_t> lengths;
  bool reverse;
};

struct Embedding {
  AlignedVector<float> values;
  int rows = 0, width = 0;

  const float* operator[](int64_t row) const { return values.data() + row * width; }
};

// A word type's row holds its share of the first layer's gates, forward and backward, and then its
// share of the topic.
struct Encoder {
  Embedding trigrams[3];  // for each place in a trigram, a character's share of the filters
  Embedding words, shapes;
  int vector_width, piece_width;
  float input_scale, epsilon;
  Linear types;                   // from a type's features to its row
  Embedding marks;                // what each combination of a token's marks adds to its type's row
  std::vector<Linear> recurrent;  // [layers, 2 directions]
  std::vector<Linear> deeper;     // into the gates of each layer but the first
  float topic_prior;

  int units() const { return recurrent[0].inputs; }
  int topic_width() const { return types.outputs - 8 * units(); }
  int state_width() const { return 2 * units() + topic_width(); }
};

// An edge's hidden units are relu(ends(x)[:width] + ends(y)[width:] + larger(max(x, y))).
struct PairHead {
  Linear ends;    // It has no outputs in the chain's head: those are part of Heads::first.
  Linear larger;  // It has none if the head lacks it.
  Linear table;

  int width() const { return table.inputs; }
};

// The unary scores are linear in a token's hidden units and, if `folds_edges`, in the sums of the
// hidden units of the edges that start at it and that end at it, group by group.
struct Heads {
  Linear first;  // A token's own hidden units, and then its `ends` for the chain: all have both.
  Linear unary;
  std::vector<PairHead> groups;
  bool folds_edges;
};

// Word types whose rows are to be computed.
struct NewTypes {
  static constexpr int kLetters = 16;

  std::vector<int64_t> chars;  // [types, kLetters]
  std::vector<int64_t> words, shapes;
  std::vector<const float*> vectors;
  std::vector<float> pieces;  // [types, piece_width]
  std::vector<int64_t> rows;  // where in the table each goes
};

// The words, that is the tokens other than whitespace, of a stretch of text.
struct Words {
  std::vector<int64_t> tokens, rows, marks;
  std::vector<int64_t> firsts, lasts;  // of the words that make up each one's topic
  std::vector<int64_t> lengths;        // of the sequences that the LSTM reads

  int count() const { return static_cast<int>(tokens.size()); }
};

// A group's edges in one window, with its tokens counted from the window's start.
struct EdgeScores {
  int count;
  const int64_t* ends;  // [count, 2]
  float* tables;
};

struct NnKernels {
  int lanes;
  void (*lstm_forward)(const Recurrence&, const float* inputs, const int64_t* items, float* states,
                       float* memory);
  void (*lstm_backward)(const Recurrence&, const float* memory, const float* d_states,
                        float* d_gates);
  void (*embed)(const Encoder&, const NewTypes&, float* table);
  // Writes the words' rows of `states`, [tokens, state_width].
  void (*encode)(const Encoder&, const float* table, const Words&, float* states);
  void (*score)(const Heads&, const float* states, int tokens, float* unary,
                const std::vector<EdgeScores>&);
};

namespace portable {
extern const NnKernels kNnKernels;
}
namespace avx2 {
extern const NnKernels kNnKernels;
}
namespace avx512 {
extern const NnKernels kNnKernels;
}

}  // namespace nsr
