// What comes before an instruction set's pragma.
//
// Each file in targets/ compiles the vector code in its own namespace under a target pragma.
// Whatever the targets share, the standard library included, must be included ahead of that pragma.
// Otherwise the linker could keep the AVX copy of an inline function for the portable path too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <new>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#if !defined(__GNUC__) && !defined(__clang__)
#error "The kernel uses the vector extensions of GCC and Clang: build it with one of them."
#endif

#if defined(__x86_64__)
#define NSR_X86 1
#include <immintrin.h>
#endif

#define NSR_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define NSR_BEGIN_TARGET(features) \
  NSR_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define NSR_END_TARGET NSR_PRAGMA(clang attribute pop)
#else
#define NSR_BEGIN_TARGET(features) NSR_PRAGMA(GCC push_options) NSR_PRAGMA(GCC target(features))
#define NSR_END_TARGET NSR_PRAGMA(GCC pop_options)
#endif

namespace nsr {

// The floats in the widest vector, and so how many a load may read past the end of a table.
constexpr int kOverread = 16;

// Starts on a cache line, so that no vector load straddles two.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  T* allocate(size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kLine)); }
  void deallocate(T* values, size_t) { ::operator delete(values, kLine); }
  bool operator==(AlignedAllocator) const { return true; }
  bool operator!=(AlignedAllocator) const { return false; }
  template <class>
  struct rebind {
    using other = AlignedAllocator;
  };
};
template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

}  // namespace nsr
