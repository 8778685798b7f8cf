// Everything that is compiled once for each instruction set. See kernels.hpp.
#pragma once

#include "gibbs_decode.hpp"
#include "lstm.hpp"
#include "map_decode.hpp"
#include "marginals.hpp"
#include "sample_rank.hpp"

namespace nsr::NSR_TARGET {

const Kernels kKernels = {sample_rank, gibbs_decode, map_decode,   marginals,    marginals_at,
                          chain_nll,   multiply,     lstm_forward, lstm_backward};

}  // namespace nsr::NSR_TARGET
