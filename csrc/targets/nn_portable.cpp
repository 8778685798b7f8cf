// Four lanes, which every 64-bit processor has: SSE2 on x86 and NEON on Arm.
#include "nn/kernels.hpp"

#define NSR_TARGET portable
#define NSR_LANES 4
#include "nn/algorithms.hpp"
