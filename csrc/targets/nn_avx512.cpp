#include "nn/kernels.hpp"

#define NSR_TARGET avx512
#define NSR_LANES 16

#if defined(NSR_EMULATE_AVX512)
// For testing the 16-lane code on any processor: the compiler splits each vector into narrow ones.
#include "nn/algorithms.hpp"
#elif defined(NSR_X86)
NSR_BEGIN_TARGET("avx512f,avx512dq,avx512bw,fma")
#include "nn/algorithms.hpp"
NSR_END_TARGET
#endif
