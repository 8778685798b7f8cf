#include "kernels.hpp"

#define NSR_TARGET avx512
#define NSR_LANES 16

#if defined(NSR_EMULATE_AVX512)
// For testing the 16-lane code on any processor: the compiler splits each vector into narrow ones.
#include "algorithms.hpp"

#elif defined(NSR_X86)
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,fma"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx512f,avx512dq,fma")
#endif

#include "algorithms.hpp"

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif
#endif
