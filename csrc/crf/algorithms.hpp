// The algorithms on factor graphs, as compiled once for each instruction set.
#pragma once

#include "gibbs_decode.hpp"
#include "map_decode.hpp"
#include "marginals.hpp"
#include "path_marginals.hpp"
#include "sample_rank.hpp"

namespace nsr::NSR_TARGET {

template <class Edges>
constexpr Algorithms kAlgorithms = {sample_rank<Edges>, gibbs_decode<Edges>, map_decode<Edges>,
                                    marginals<Edges>,   marginals_at<Edges>, path_marginals<Edges>,
                                    chain_nll<Edges>};

const CrfKernels kCrfKernels = {kAlgorithms<DenseEdges>, kAlgorithms<TypedEdges>};

}  // namespace nsr::NSR_TARGET
