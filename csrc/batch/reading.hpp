// How an encoder reads tokens: in which sequences, with which marks, and with what around them.
#pragma once

#include "nn/kernels.hpp"
#include "tokens.hpp"

namespace nsr {

struct ReadingRule {
  int64_t context;      // whole sentences are read together, up to this many words
  int64_t topic_reach;  // in words to each side; 0 with no topic
  int64_t max_pass;     // words in one pass of the network, which bounds its memory
  bool has_layout;      // whether words are marked with the line breaks and tabs beside them
};

struct Reading {
  Reading(const Tokens& tokens, const ReadingRule& rule);

  // The sequences that decide the states of these tokens.
  Range sequences_around(Range tokens) const;
  // The words of these sequences, but for their rows. Topics end where the sequences do.
  Words part(Range sequences) const;

  Words words;                  // all of them
  std::vector<int64_t> bounds;  // [sequences + 1], among the words
  std::vector<Range> passes;    // of sequences
};

}  // namespace nsr
