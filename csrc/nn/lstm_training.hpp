// One direction of an LSTM layer, forward and backward, for PyTorch's autograd on a CPU.
#pragma once

#include "kernels.hpp"
#include "lstm.hpp"
#include "unpacked_product.hpp"

namespace nsr::NSR_TARGET {

// Token t's gates get row items[t] of `inputs`, [rows, 4 width]. Fills `states`, [tokens, width],
// and unless it is null `memory`, [tokens, 6 width].
inline void lstm_forward(const Recurrence& lstm, const float* inputs, const int64_t* items,
                         float* states, float* memory) {
  [[maybe_unused]] const FlushToZero flush;
  const int width = lstm.width;
  const Matrix weights{lstm.weights, 4 * width, width};
  const std::vector<float> zeros(width);
  for (const Lockstep& batch : Lockstep::all(lstm.lengths, lstm.reverse)) {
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
        for (Units u{width, 0}; u.remain(); u.advance()) {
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
  for (const Lockstep& batch : Lockstep::all(lstm.lengths, lstm.reverse)) {
    const size_t count = batch.active(0);
    std::vector<float> d_from_next(count * width), d_cells(count * width);
    std::vector<const float*> rows(count);
    for (int64_t step = batch.steps() - 1; step >= 0; --step) {
      const int active = batch.active(step);
      for (int r = 0; r < active; ++r) {
        const size_t token = batch.token(r, step);
        const float* saved = memory + token * 6 * width;
        float *d_row = d_gates + token * 4 * width, *d_later = &d_cells[r * width];
        for (Units u{width, 0}; u.remain(); u.advance()) {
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
