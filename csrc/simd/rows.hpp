// An uninitialised [count, width] array of floats that starts on a vector's boundary.
#pragma once

#include "vector.hpp"

namespace nsr::NSR_TARGET {

class Rows {
 public:
  Rows(size_t count, size_t width) : width_(width), storage_(new float[count * width + kLanes]) {
    const size_t misalignment = reinterpret_cast<uintptr_t>(storage_.get()) % sizeof(Vec);
    data_ = storage_.get() + (sizeof(Vec) - misalignment) / sizeof(float);
  }

  float* operator[](size_t index) { return data_ + index * width_; }
  const float* operator[](size_t index) const { return data_ + index * width_; }

 private:
  size_t width_;
  std::unique_ptr<float[]> storage_;
  float* data_;
};

}  // namespace nsr::NSR_TARGET
