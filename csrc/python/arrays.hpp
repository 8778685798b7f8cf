// What the bindings share. They check shapes and indices, release the GIL and call one instruction
// set's kernels. The Python side converts the arrays and checks the scalar settings.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>

#include "tagger/engine.hpp"

namespace py = pybind11;

namespace nsr {

template <class T>
using Array = py::array_t<T, py::array::c_style>;
using Scores = Array<float>;
using Indices = Array<int64_t>;
using Flags = Array<bool>;

// Keeps the index of every arc, and of every cell of a padded table, within an int.
constexpr py::ssize_t kMostItems = 1 << 29, kMostLabels = 1 << 15;

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

inline void require_shape(bool holds, const char* name, const py::array& array,
                          const std::string& shape) {
  if (holds) return;
  throw std::invalid_argument(name + (" must have shape " + shape) + ", but it has shape " +
                              std::string(py::str(array.attr("shape"))) + ".");
}

template <class T>
const T* sized(const Array<T>& array, py::ssize_t size, const char* name) {
  if (array.size() != size) require_shape(false, name, array, "[" + std::to_string(size) + "]");
  return array.data();
}

// The array's `size` values, each from `lowest` up to but not including `end`.
inline const int64_t* within(const Indices& array, py::ssize_t size, int64_t lowest, int64_t end,
                             const char* name) {
  const int64_t* values = sized(array, size, name);
  if (std::all_of(values, values + size, [&](int64_t v) { return lowest <= v && v < end; })) {
    return values;
  }
  throw std::invalid_argument(name + std::string(" holds an index that is out of range."));
}

inline std::vector<int64_t> read_lengths(const Indices& lengths, py::ssize_t tokens) {
  const std::vector<int64_t> sizes(lengths.data(), lengths.data() + lengths.size());
  const auto fits = [&](int64_t size) { return 0 <= size && size <= tokens; };
  require(std::all_of(sizes.begin(), sizes.end(), fits) &&
              std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) == tokens,
          "lengths must add up to the number of tokens.");
  return sizes;
}

template <class T, class Source>
Array<T> to_array(const std::vector<Source>& values) {
  Array<T> array(static_cast<py::ssize_t>(values.size()));
  std::copy(values.begin(), values.end(), array.mutable_data());
  return array;
}

// Each a temperature, and whether links are shared.
using Views = std::vector<std::pair<double, bool>>;

// Each tag's set, if their marginals are wanted.
using Sets = std::optional<Indices>;

inline SpanSettings span_settings(const Scores& first_mask, int labels, const Views& views,
                                  bool loopy, const Sets& sets) {
  SpanSettings settings{sized(first_mask, labels, "first_mask"), {}, loopy, {}};
  for (const auto& [temperature, shared] : views) settings.views.push_back({temperature, shared});
  if (sets) {
    require(!loopy && !views.empty(), "The marginals of sets need a view that is not loopy.");
    const int64_t* of_tags = within(*sets, labels, -1, labels, "sets");
    const int count = static_cast<int>(*std::max_element(of_tags, of_tags + labels)) + 1;
    settings.sets = {of_tags, count};
  }
  return settings;
}

inline py::tuple to_arrays(const Spans& spans) {
  return py::make_tuple(to_array<int64_t>(spans.extents), to_array<float>(spans.evidence),
                        to_array<float>(spans.marginals));
}

Engine make_engine(InstructionSet kernels, const py::dict& arrays, int labels, bool is_typed,
                   bool integers);

void bind_batch(py::module_& module);
void bind_crf(py::module_& module, py::class_<InstructionSet>& kernels);
void bind_lstm(py::class_<InstructionSet>& kernels);
void bind_engine(py::module_& module);

}  // namespace nsr
