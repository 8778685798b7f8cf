// The recurrence of one direction of an LSTM, over sequences of different lengths. With gates in
// PyTorch's order:  c = keep * c' + write * candidate,  h = show * tanh(c).
#pragma once

#include "product.hpp"

namespace nsr::NSR_TARGET {

// The parts of a token's row of memory, each as wide as the state. The first four are the gates.
enum Slot { kWrite, kKeep, kCandidate, kShow, kLastCell, kLastState };

NSR_INLINE Vec sigmoid(Vec x) {
  const Vec small = exp(-max(x, -x));
  // Adding x - x passes a NaN on, which exp would turn into 0.
  return (x > 0 ? splat(1) : small) / (1.0f + small) + (x - x);
}
NSR_INLINE Vec tanh(Vec x) { return 2.0f * sigmoid(2.0f * x) - 1.0f; }

// One vector of units, in rows made of slots. The last one of a slot may be short.
struct Units {
  int width, first;

  NSR_ALWAYS_INLINE Vec get(const float* row, int slot = 0) const {
    row += size_t(slot) * width + first;
    if (first + kLanes <= width) return load(row);
    float part[kLanes] = {};
    std::copy_n(row, width - first, part);
    return load(part);
  }
  NSR_ALWAYS_INLINE void put(float* row, int slot, Vec value) const {
    row += size_t(slot) * width + first;
    if (first + kLanes <= width) return store(row, value);
    float part[kLanes];
    store(part, value);
    std::copy_n(part, width - first, row);
  }
};

// Sequences that take their steps together, longest first, so that ended ones drop off the end.
class Batch {
 public:
  static constexpr int kMost = 24;  // their sums stay in the cache, beside the weights

  static std::vector<Batch> all(const Recurrence& lstm) {
    std::vector<std::pair<int64_t, int64_t>> sequences;  // length and first token
    int64_t start = 0;
    for (const int64_t length : lstm.lengths) {
      sequences.emplace_back(length, lstm.reverse ? start + length - 1 : start);
      start += length;
    }
    std::sort(sequences.rbegin(), sequences.rend());
    std::vector<Batch> batches((sequences.size() + kMost - 1) / kMost);
    for (size_t k = 0; k < sequences.size(); ++k) {
      Batch& batch = batches[k / kMost];
      batch.direction_ = lstm.reverse ? -1 : 1;
      std::tie(batch.lengths_[k % kMost], batch.firsts_[k % kMost]) = sequences[k];
    }
    return batches;
  }

  int64_t steps() const { return lengths_[0]; }
  int active(int64_t step) const {
    int count = 0;
    while (count < kMost && lengths_[count] > step) ++count;
    return count;
  }
  size_t token(int sequence, int64_t step) const { return firsts_[sequence] + direction_ * step; }

 private:
  int64_t lengths_[kMost] = {}, firsts_[kMost] = {}, direction_ = 1;
};

// Token t's gates get row items[t] of `inputs`, [rows, 4 width]. Fills `states`, [tokens, width],
// and unless it is null `memory`, [tokens, 6 width].
inline void lstm_forward(const Recurrence& lstm, const float* inputs, const int64_t* items,
                         float* states, float* memory) {
  [[maybe_unused]] const FlushToZero flush;
  const int width = lstm.width;
  const Matrix weights{lstm.weights, 4 * width, width};
  const std::vector<float> zeros(width);
  for (const Batch& batch : Batch::all(lstm)) {
    const size_t count = batch.active(0);
    std::vector<float> sums(count * 4 * width), cells(count * width);
    std::vector<const float*> last(count, zeros.data());
    for (int64_t step = 0; step < batch.steps(); ++step) {
      const int active = batch.active(step);
      if (step) multiply(last.data(), active, weights, sums.data());
      for (int r = 0; r < active; ++r) {
        const size_t token = batch.token(r, step);
        const float *input = inputs + items[token] * 4 * width, *sum = &sums[r * 4 * width];
        float *state = states + token * width, *cell = &cells[r * width];
        for (Units u{width, 0}; u.first < width; u.first += kLanes) {
          const Vec write = sigmoid(u.get(input, kWrite) + u.get(sum, kWrite));
          const Vec keep = sigmoid(u.get(input, kKeep) + u.get(sum, kKeep));
          const Vec candidate = tanh(u.get(input, kCandidate) + u.get(sum, kCandidate));
          const Vec show = sigmoid(u.get(input, kShow) + u.get(sum, kShow));
          const Vec last_cell = u.get(cell), new_cell = keep * last_cell + write * candidate;
          u.put(cell, 0, new_cell);
          u.put(state, 0, show * tanh(new_cell));
          if (!memory) continue;
          const Vec slots[] = {write, keep, candidate, show, last_cell, u.get(last[r])};
          for (int slot = 0; slot < 6; ++slot) u.put(memory + token * 6 * width, slot, slots[slot]);
        }
        last[r] = state;
      }
    }
  }
}

// Fills `d_gates`, [tokens, 4 width]: the gradient of each gate's sum, before its nonlinearity.
inline void lstm_backward(const Recurrence& lstm, const float* memory, const float* d_states,
                          float* d_gates) {
  [[maybe_unused]] const FlushToZero flush;
  const int width = lstm.width;
  const size_t gates = size_t(4) * width;
  std::vector<float> transposed(gates * width);
  for (size_t gate = 0; gate < gates; gate += 4) {
    for (int unit = 0; unit < width; ++unit) {
      for (size_t k = gate; k < gate + 4; ++k) {
        transposed[unit * gates + k] = lstm.weights[k * width + unit];
      }
    }
  }
  const Matrix weights{transposed.data(), width, 4 * width};
  for (const Batch& batch : Batch::all(lstm)) {
    const size_t count = batch.active(0);
    std::vector<float> d_from_next(count * width), d_cells(count * width);
    std::vector<const float*> rows(count);
    for (int64_t step = batch.steps() - 1; step >= 0; --step) {
      const int active = batch.active(step);
      for (int r = 0; r < active; ++r) {
        const size_t token = batch.token(r, step);
        const float* saved = memory + token * 6 * width;
        float *d_row = d_gates + token * 4 * width, *d_later = &d_cells[r * width];
        for (Units u{width, 0}; u.first < width; u.first += kLanes) {
          const Vec write = u.get(saved, kWrite), keep = u.get(saved, kKeep);
          const Vec candidate = u.get(saved, kCandidate), show = u.get(saved, kShow);
          const Vec last_cell = u.get(saved, kLastCell);
          const Vec shown = tanh(keep * last_cell + write * candidate);
          const Vec d_state = u.get(d_states + token * width) + u.get(&d_from_next[r * width]);
          const Vec d_cell = u.get(d_later) + d_state * show * (1.0f - shown * shown);
          u.put(d_row, kWrite, d_cell * candidate * write * (1.0f - write));
          u.put(d_row, kKeep, d_cell * last_cell * keep * (1.0f - keep));
          u.put(d_row, kCandidate, d_cell * write * (1.0f - candidate * candidate));
          u.put(d_row, kShow, d_state * shown * show * (1.0f - show));
          u.put(d_later, 0, d_cell * keep);
        }
        rows[r] = d_row;
      }
      if (step) multiply(rows.data(), active, weights, d_from_next.data());
    }
  }
}

}  // namespace nsr::NSR_TARGET
