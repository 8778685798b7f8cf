// Dividing a run of items into pieces of a bounded cost.
#pragma once

#include "simd/prelude.hpp"

namespace nsr {

using Range = std::pair<int64_t, int64_t>;  // the first item, and the one after the last
using Mask = std::vector<uint8_t>;

// Consecutive ranges of about equal cost, each within `budget`. A range starts at an item that is
// flagged in the first of `choices` that has one in reach or, failing those, anywhere. An item that
// is over the budget by itself gets a range of its own.
std::vector<Range> cut(const int64_t* costs, int64_t count, int64_t budget,
                       const std::vector<const uint8_t*>& choices);

}  // namespace nsr
