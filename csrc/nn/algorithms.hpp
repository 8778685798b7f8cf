// The network's kernels, as compiled once for each instruction set.
#pragma once

#include "embedding.hpp"
#include "encoder.hpp"
#include "heads.hpp"
#include "lstm_training.hpp"

namespace nsr::NSR_TARGET {

const NnKernels kNnKernels = {kLanes, lstm_forward, lstm_backward, embed, encode, score};

}  // namespace nsr::NSR_TARGET
