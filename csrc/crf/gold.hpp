// What a loss counts as right: a set of labels for each variable. A known label is a set of one,
// and an unknown one is the set of all.
#pragma once

#include "graph.hpp"

namespace nsr {

class Gold {
 public:
  // From each variable's one label, or kUnknown for all.
  explicit Gold(Labels labels) : only_(std::move(labels)) {}
  // From [variables, labels] flags, which must outlive it. Throws std::invalid_argument on an
  // empty set.
  Gold(const Graph& graph, const uint8_t* flags);

  bool allows(int variable, int label) const {
    const int only = only_[variable];
    if (only >= 0) return label == only;
    return only == kUnknown || flags_[variable * row_size_ + label];
  }
  bool allows_all(int variable) const { return only_[variable] == kUnknown; }

  // Whether some set has more than one label, and fewer than all.
  bool has_choices() const { return std::count(only_.begin(), only_.end(), kSeveral) > 0; }
  // Without choices: each variable's one label, or kUnknown.
  const Labels& labels() const { return only_; }

  // In a variable's `count` scores, forbids the labels outside its set.
  void narrow(int variable, float* scores, int count) const;

 private:
  static constexpr int kSeveral = -2;

  Labels only_;  // a label, kUnknown, or kSeveral: only then are the flags read
  const uint8_t* flags_ = nullptr;
  size_t row_size_ = 0;
};

[[noreturn]] void throw_gold_forbidden();

}  // namespace nsr
