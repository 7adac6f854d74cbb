#pragma once

#include <array>
#include <utility>

#include "arith/dft.h"
#include "engine/cpu/vector.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

/// Lane i is lane kPick(i) of a followed by b.
template <auto kPick>
LEHMER_INLINE Vector shuffle(Vector a, Vector b) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) LEHMER_INLINE_LAMBDA {
    return Vector{__builtin_shufflevector(a.raw, b.raw, kPick(kLane)...)};
  }(std::make_integer_sequence<int, kLanes>{});
}

/// For Zen, the two upper exchanges deal out every other pair of lanes. Together they do the same
/// as the plain ones, and neither needs a vector of indices.
template <int kBit, bool kUpper>
constexpr int exchanged_lane(int lane) {
  if (kForZen && kBit > 1) {
    return lane / 2 * 4 + (kUpper ? 2 : 0) + lane % 2;
  }
  return ((lane & kBit) != 0 ? kLanes : 0) + (kUpper ? lane | kBit : lane & ~kBit);
}

/// Stores cell `index` of a run of kLanes, with its share of the last exchange.
LEHMER_INLINE void store_exchanged(const Cell& value, double* run, int index) {
  constexpr int kHalf = kLanes / 2;
  double* const lower = run + index % kHalf * kCellSize + index / kHalf * kHalf;
  auto store_halves = [](Vector a, double* target) LEHMER_INLINE_LAMBDA {
    using Half = double __attribute__((vector_size(kHalf * sizeof(double))));
    struct Halves {
      Half lower;
      Half upper;
    };
    Halves halves = __builtin_bit_cast(Halves, a.raw);
    *reinterpret_cast<Half*>(target) = halves.lower;
    *reinterpret_cast<Half*>(target + kHalf * kCellSize) = halves.upper;
  };
  store_halves(value.re, lower);
  store_halves(value.im, lower + kLanes);
}

/// Exchanges one bit of the lane for that bit of the cell, unless the stores do it.
template <int kBit, std::size_t kCount>
LEHMER_INLINE void exchange(std::array<Cell, kCount>& cells) {
  if constexpr (kBit < (kStoresExchange ? kLanes / 2 : kLanes)) {
    arith::unrolled<kCount>([&](auto i) LEHMER_INLINE_LAMBDA {
      if constexpr ((i & kBit) == 0) {
        Cell a = cells[i];
        Cell b = cells[i + kBit];
        constexpr auto kLower = exchanged_lane<kBit, false>;
        constexpr auto kUpper = exchanged_lane<kBit, true>;
        cells[i] = {shuffle<kLower>(a.re, b.re), shuffle<kLower>(a.im, b.im)};
        cells[i + kBit] = {shuffle<kUpper>(a.re, b.re), shuffle<kUpper>(a.im, b.im)};
      }
    });
  }
}

/// Transposes each run of kLanes cells. Zen is faster with the cheapest exchange next to the
/// butterfly.
template <arith::Direction kDirection, std::size_t kCount>
LEHMER_INLINE void transpose(std::array<Cell, kCount>& cells) {
  constexpr bool kLowestLast = kForZen && kDirection == arith::Direction::kForward;
  if constexpr (!kLowestLast) {
    exchange<1>(cells);
  }
  exchange<2>(cells);
  exchange<4>(cells);
  if constexpr (kLowestLast) {
    exchange<1>(cells);
  }
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
