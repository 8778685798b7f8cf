// Shuffles that treat a vector as groups of four lanes.
#pragma once

#include "vector.hpp"

namespace nsr::NSR_TARGET {

// Lane k takes lane Pick::of(k) of a, or counting on, of b.
template <class Pick, int... kLane>
NSR_INLINE Vec pick_lanes(Vec a, Vec b, std::integer_sequence<int, kLane...>) {
  return NSR_SHUFFLE(Ints, a, b, Pick::of(kLane)...);
}

template <int kOffset>
struct Sliding {
  static constexpr int of(int lane) { return lane + kOffset; }
};
// Of two consecutive vectors, the lanes from the second on; and those from the first one's last on.
NSR_INLINE Vec shift_down(Vec low, Vec high) { return pick_lanes<Sliding<1>>(low, high, Lanes{}); }
NSR_INLINE Vec shift_up(Vec low, Vec high) {
  return pick_lanes<Sliding<kLanes - 1>>(low, high, Lanes{});
}

template <int kPlace>
struct Spreading {
  static constexpr int of(int lane) { return lane / 4 * 4 + kPlace; }
};
// Fills each group with one of its lanes.
template <int kPlace>
NSR_INLINE Vec spread(Vec value) {
  return pick_lanes<Spreading<kPlace>>(value, value, Lanes{});
}

struct Repeating {
  static constexpr int of(int lane) { return lane % 4; }
};
// The same four floats in every group. Like the next function, it loads a whole vector.
NSR_INLINE Vec repeat_group(const float* four) {
  return pick_lanes<Repeating>(load(four), load(four), Lanes{});
}

struct Stretching {
  static constexpr int of(int lane) { return lane / 4; }
};
NSR_INLINE Vec one_for_each_group(const float* values) {
  return pick_lanes<Stretching>(load(values), load(values), Lanes{});
}

// A 4 x 4 matrix, in every group.
struct Square {
  Vec rows[4];
};

NSR_INLINE Square load_square(const float* cells) {
  return {{repeat_group(cells), repeat_group(cells + 4), repeat_group(cells + 8),
           repeat_group(cells + 12)}};
}

template <int kHalf>
struct Interleaving {
  static constexpr int of(int lane) {
    return lane / 4 * 4 + 2 * kHalf + lane % 4 / 2 + lane % 2 * kLanes;
  }
};
NSR_INLINE Square interleaved(const Square& square) {
  const Vec* rows = square.rows;
  return {{pick_lanes<Interleaving<0>>(rows[0], rows[2], Lanes{}),
           pick_lanes<Interleaving<1>>(rows[0], rows[2], Lanes{}),
           pick_lanes<Interleaving<0>>(rows[1], rows[3], Lanes{}),
           pick_lanes<Interleaving<1>>(rows[1], rows[3], Lanes{})}};
}
NSR_INLINE Square transposed(const Square& square) { return interleaved(interleaved(square)); }

}  // namespace nsr::NSR_TARGET
