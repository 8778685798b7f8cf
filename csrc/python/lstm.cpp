// The LSTM's steps in training.
#include "arrays.hpp"

namespace nsr {
namespace {

Recurrence read_recurrence(const Scores& weights, const Indices& lengths, bool reverse,
                           py::ssize_t tokens) {
  require_shape(weights.ndim() == 2 && weights.shape(0) == 4 * weights.shape(1) &&
                    weights.size() > 0 && weights.size() <= kMostItems,
                "weights", weights, "[4 width, width]");
  return {weights.data(), static_cast<int>(weights.shape(1)), read_lengths(lengths, tokens),
          reverse};
}

py::tuple lstm_forward(const InstructionSet& kernels, const Scores& weights, const Indices& lengths,
                       bool reverse, const Scores& inputs, const Indices& items, bool remember) {
  const py::ssize_t tokens = items.size();
  const Recurrence lstm = read_recurrence(weights, lengths, reverse, tokens);
  const py::ssize_t width = lstm.width;
  require_shape(inputs.ndim() == 2 && inputs.shape(1) == 4 * width, "inputs", inputs,
                "[rows, 4 width]");
  const auto is_row = [&](int64_t item) { return 0 <= item && item < inputs.shape(0); };
  if (!std::all_of(items.data(), items.data() + tokens, is_row)) {
    throw std::invalid_argument("items must be rows of inputs.");
  }
  Scores states({tokens, width}), memory({remember ? tokens : 0, 6 * width});
  {
    const py::gil_scoped_release release;
    kernels.nn->lstm_forward(lstm, inputs.data(), items.data(), states.mutable_data(),
                             remember ? memory.mutable_data() : nullptr);
  }
  return py::make_tuple(states, memory);
}

Scores lstm_backward(const InstructionSet& kernels, const Scores& weights, const Indices& lengths,
                     bool reverse, const Scores& memory, const Scores& d_states) {
  const py::ssize_t tokens = memory.shape(0);
  const Recurrence lstm = read_recurrence(weights, lengths, reverse, tokens);
  const py::ssize_t width = lstm.width;
  require_shape(memory.size() == tokens * 6 * width, "memory", memory, "[tokens, 6 width]");
  require_shape(d_states.size() == tokens * width, "d_states", d_states, "[tokens, width]");
  Scores d_gates({tokens, 4 * width});
  {
    const py::gil_scoped_release release;
    kernels.nn->lstm_backward(lstm, memory.data(), d_states.data(), d_gates.mutable_data());
  }
  return d_gates;
}

}  // namespace

void bind_lstm(py::class_<InstructionSet>& kernels) {
  kernels.def("lstm_forward", lstm_forward).def("lstm_backward", lstm_backward);
}

}  // namespace nsr
