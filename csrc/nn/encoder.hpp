// From the rows of word types to token states: the BiLSTM and the topic, in prediction.
#pragma once

#include "kernels.hpp"
#include "lstm.hpp"
#include "multiplier.hpp"
#include "simd/rows.hpp"

namespace nsr::NSR_TARGET {

// c = keep * c + write * candidate,  h = show * tanh(c), with each product as one fraction.
// The gates sum three rows, each [4 units]. The table of types is far larger than the near caches,
// so the `next` input is fetched meanwhile: a little at a time, or the fetches would stall.
inline void step_cell(int units, const float* sums, const float* input, const float* mark,
                      const float* next, float* cell, float* state) {
  const auto gate = [&](Units u, int slot) NSR_ALWAYS_INLINE {
    return u.get(sums, slot) + u.get(input, slot) + u.get(mark, slot);
  };
  for (Units u{units, 0}; u.remain(); u.advance()) {
    for (int slot = 0; slot < 2; ++slot) __builtin_prefetch(next + slot * units + u.first, 0, 2);
    const Vec candidate = falling_exp(gate(u, kCandidate), 2);
    const Vec added =
        (1.0f - candidate) / ((1.0f + candidate) * (1.0f + falling_exp(gate(u, kWrite))));
    u.put(cell, 0, u.get(cell) / (1.0f + falling_exp(gate(u, kKeep))) + added);
  }
  for (Units u{units, 0}; u.remain(); u.advance()) {
    for (int slot = 2; slot < 4; ++slot) __builtin_prefetch(next + slot * units + u.first, 0, 2);
    const Vec shown = falling_exp(u.get(cell), 2);
    u.put(state, 0, (1.0f - shown) / ((1.0f + shown) * (1.0f + falling_exp(gate(u, kShow)))));
  }
}

// One direction of one layer. Each function takes a word, and gives a row.
template <class Input, class Mark, class State>
void read_sequences(const Linear& recurrent, const std::vector<int64_t>& lengths, bool reverse,
                    Input&& input, Mark&& mark, State&& state) {
  const int units = recurrent.inputs;
  Multiplier multiplier;
  Rows sums(Lockstep::kMost, 4 * units), cells(Lockstep::kMost, units);
  for (const Lockstep& batch : Lockstep::all(lengths, reverse)) {
    std::fill_n(sums[0], batch.active(0) * 4 * units, 0.0f);
    std::fill_n(cells[0], batch.active(0) * units, 0.0f);
    for (int64_t step = 0; step < batch.steps(); ++step) {
      const int active = batch.active(step);
      if (step) {
        multiplier.apply(
            recurrent, active, [&](int r) { return state(batch.token(r, step - 1)); },
            [&](int r) { return sums[r]; });
      }
      for (int r = 0; r < active; ++r) {
        const size_t word = batch.token(r, step);
        const float* next = input(batch.token(r, step + 1 < batch.length(r) ? step + 1 : step));
        step_cell(units, sums[r], input(word), mark(word), next, cells[r], state(word));
      }
    }
  }
}

// tanh of the mean of the words' shares within reach. The sums slide in fixed point, where they are
// exact, so that a word's topic does not depend on what went before its reach.
inline void add_topics(const Encoder& encoder, const float* table, const Words& words,
                       float* states) {
  constexpr float kOne = 0x1p14f, kLargest = 400;
  const int offset = 8 * encoder.units();
  std::vector<int32_t> shares(size_t(words.count()) * kLanes);
  for (Units u{encoder.topic_width(), 0}; u.remain(); u.advance()) {
    for (int word = 0; word < words.count(); ++word) {
      const Vec share = u.get(table + words.rows[word] * encoder.types.outputs + offset) +
                        u.get(encoder.marks[words.marks[word]] + offset);
      const Vec bounded = -max(-max(share, splat(-kLargest)), splat(-kLargest));
      const Ints fixed =
          __builtin_convertvector(bounded * kOne + (share < 0 ? splat(-0.5f) : splat(0.5f)), Ints);
      __builtin_memcpy(&shares[size_t(word) * kLanes], &fixed, sizeof fixed);
    }
    const auto share = [&](int64_t word) NSR_ALWAYS_INLINE {
      return (Ints)load(reinterpret_cast<const float*>(&shares[word * kLanes]));
    };
    Ints sums{};
    int64_t first = 0, end = 0;
    for (int word = 0; word < words.count(); ++word) {
      for (; first < words.firsts[word]; ++first) sums -= share(first);
      for (; end <= words.lasts[word]; ++end) sums += share(end);
      const float scale = 2 / kOne / (static_cast<float>(end - first) + encoder.topic_prior);
      u.put(states + words.tokens[word] * encoder.state_width() + 2 * encoder.units(), 0,
            tanh(__builtin_convertvector(sums, Vec) * scale));
    }
  }
}

inline void encode(const Encoder& encoder, const float* table, const Words& words, float* states) {
  [[maybe_unused]] const FlushToZero flush;
  const int units = encoder.units();
  const auto state = [&](size_t word) {
    return states + words.tokens[word] * encoder.state_width();
  };
  Rows deeper(encoder.deeper.empty() ? 0 : words.count(), 8 * units);
  for (size_t layer = 0; layer <= encoder.deeper.size(); ++layer) {
    if (layer) {
      Multiplier().apply(encoder.deeper[layer - 1], words.count(), state,
                         [&](int word) { return deeper[word]; });
    }
    for (const int reverse : {0, 1}) {
      const int gates = reverse * 4 * units;
      read_sequences(
          encoder.recurrent[2 * layer + reverse], words.lengths, reverse,
          [&](size_t word) {
            return gates +
                   (layer ? deeper[word] : table + words.rows[word] * encoder.types.outputs);
          },
          [&](size_t word) { return gates + encoder.marks[layer ? 0 : words.marks[word]]; },
          [&](size_t word) { return state(word) + reverse * units; });
    }
  }
  add_topics(encoder, table, words, states);
}

}  // namespace nsr::NSR_TARGET
