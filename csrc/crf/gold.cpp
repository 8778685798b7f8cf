#include "gold.hpp"

#include <string>

namespace nsr {

Gold::Gold(const Graph& graph, const uint8_t* flags)
    : only_(graph.variables()), flags_(flags), row_size_(graph.labels()) {
  for (int variable = 0; variable < graph.variables(); ++variable) {
    const uint8_t *row = flags + variable * row_size_, *end = row + row_size_;
    uint16_t size = 0;  // narrow, so that the loop takes many flags at once
    for (const uint8_t* flag = row; flag != end; ++flag) size += *flag != 0;
    if (size == 0) {
      throw std::invalid_argument("gold[" + std::to_string(variable) +
                                  "] allows no label. Where nothing is known, allow all.");
    }
    if (size == 1) {
      const uint8_t* only = std::find_if(row, end - 1, [](uint8_t flag) { return flag != 0; });
      only_[variable] = static_cast<int>(only - row);
    } else {
      only_[variable] = size == row_size_ ? kUnknown : kSeveral;
    }
  }
}

void Gold::narrow(int variable, float* scores, int count) const {
  if (const int only = only_[variable]; only >= 0) {
    std::fill(scores, scores + only, kForbidden);
    std::fill(scores + only + 1, scores + count, kForbidden);
  } else if (only == kSeveral) {
    const uint8_t* row = flags_ + variable * row_size_;
    for (int label = 0; label < count; ++label) {
      scores[label] = row[label] ? scores[label] : kForbidden;
    }
  }
}

void throw_gold_forbidden() {
  throw std::invalid_argument(
      "The gold labelling is forbidden: every labelling that agrees with it meets a -inf score. "
      "Correct the gold labels, or set them to -1 for unknown.");
}

}  // namespace nsr
