// A distribution p(k) proportional to exp(beta * score[k]), split into the chain's current value
// and all the others.
#pragma once

#include "rows.hpp"

namespace nsr::NSR_TARGET {

class Categorical {
 public:
  explicit Categorical(int width) : width_(width), rows_(3, width) {}

  // Fill these, with a finite score at the current value, and then call weigh.
  float* scores() { return rows_[0]; }

  NSR_INLINE void weigh(float beta, int current) {
    const float* scores = rows_[0];
    float* weights = rows_[1];
    const int width = width_;
    Vec peaks = load(scores);
    for (int k = kLanes; k < width; k += kLanes) peaks = max(peaks, load(scores + k));
    const float peak = max_of(peaks);
    Vec lane_totals{};
    for (int k = 0; k < width; k += kLanes) {
      const Vec weight = exp(load(scores + k) - peak, beta);
      store(weights + k, weight);
      lane_totals += indices_from(k) == current ? Vec{} : weight;
    }
    Vec lane_starts{};
    others_ = add_prefix_sums(lane_totals, lane_starts);
    store(rows_[2], lane_starts);
    current_ = current;
    own_ = weights[current];
  }

  // Weights, on a scale where the likeliest value has 1.
  float own() const { return own_; }
  float others() const { return others_; }
  float total() const { return own_ + others_; }

  // Maps a uniform point in [0, total) to a value.
  NSR_INLINE int pick(float point) const {
    return point < own_ ? current_ : pick_other(point - own_);
  }

  // Maps a uniform point in [0, others) to another value: first to a lane, then down that lane.
  // If rounding lands on a value of no weight, the current one is returned.
  NSR_INLINE int pick_other(float point) const {
    const float *weights = rows_[1], *lane_starts = rows_[2];
    const Vec lanes = __builtin_convertvector(indices_from(0), Vec);
    const int lane = static_cast<int>(max_of(load(lane_starts) <= point ? lanes : Vec{}));
    float reached = lane_starts[lane];
    int value = lane;
    for (int k = lane; k + kLanes < width_; k += kLanes) {
      reached += weights[k] * float(k != current_);
      value += reached <= point ? kLanes : 0;
    }
    return weights[value] > 0 ? value : current_;
  }

 private:
  int width_, current_ = 0;
  float own_ = 0, others_ = 0;
  Rows rows_;  // scores; weights; the total weight of the others in earlier lanes
};

}  // namespace nsr::NSR_TARGET
