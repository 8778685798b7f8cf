#include "ranges.hpp"

namespace nsr {

std::vector<Range> cut(const int64_t* costs, int64_t count, int64_t budget,
                       const std::vector<const uint8_t*>& choices) {
  std::vector<int64_t> totals(count + 1);
  std::partial_sum(costs, costs + count, totals.begin() + 1);
  std::vector<Range> ranges;
  int64_t start = 0;
  while (totals[count] - totals[start] > budget && start + 1 < count) {
    const auto beyond = std::upper_bound(totals.begin(), totals.end(), totals[start] + budget);
    const int64_t last = std::max<int64_t>(start + 1, beyond - totals.begin() - 1);
    const double remaining = totals[count] - totals[start];
    const double ideal = totals[start] + remaining / std::ceil(remaining / budget);
    const auto nearest = [&](const uint8_t* flags) {
      int64_t best = 0;
      for (int64_t end = start + 1; end <= last; ++end) {
        if (flags && !flags[end]) continue;
        if (!best || std::abs(totals[end] - ideal) < std::abs(totals[best] - ideal)) best = end;
      }
      return best;
    };
    int64_t end = 0;
    for (size_t k = 0; !end; ++k) end = nearest(k < choices.size() ? choices[k] : nullptr);
    ranges.emplace_back(start, end);
    start = end;
  }
  if (count) ranges.emplace_back(start, count);
  return ranges;
}

}  // namespace nsr
