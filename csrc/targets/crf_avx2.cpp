#include "crf/kernels.hpp"

#ifdef NSR_X86
#define NSR_TARGET avx2
#define NSR_LANES 8
NSR_BEGIN_TARGET("avx2,fma")
#include "crf/algorithms.hpp"
NSR_END_TARGET
#endif
