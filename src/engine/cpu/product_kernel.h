#pragma once

#include "arith/pointwise.h"
#include "engine/cpu/sweep_kernel.h"

/// The middle of the row pass. A transposition gives each lane a block of its own, so that the
/// last stage needs no work across lanes.
namespace lehmer::cpu::LEHMER_CPU_TARGET {

using Group = Cells<kProductRadix>;

/// Where the cell lies that, once transposed, is this leg of every block of a group.
constexpr std::size_t group_offset(int leg) {
  return leg % kLanes * 2 * kProductRadix + leg / kLanes * kCellSize;
}

LEHMER_INLINE Group finish_forward(const double* source, const Group& twiddles) {
  Group x;
  unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    x[leg] = in_register(load_cell(source + group_offset(leg)));
  });
  transpose(x);
  butterfly<Direction::kForward, kProductRadix>(
      [&](int leg) LEHMER_INLINE_LAMBDA { return x[leg]; },
      [&](int leg) LEHMER_INLINE_LAMBDA { return twiddles[leg]; },
      [&](int leg, const Cell& value) LEHMER_INLINE_LAMBDA { x[leg] = value; });
  return x;
}

LEHMER_INLINE void start_inverse(Group x, const Group& twiddles, double* target) {
  butterfly<Direction::kInverse, kProductRadix>(
      [&](int leg) LEHMER_INLINE_LAMBDA { return x[leg]; },
      [&](int leg) LEHMER_INLINE_LAMBDA { return twiddles[leg]; },
      [&](int leg, const Cell& value) LEHMER_INLINE_LAMBDA { x[leg] = value; });
  transpose(x);
  unrolled<kProductRadix>([&](auto leg)
                              LEHMER_INLINE_LAMBDA { store(x[leg], target + group_offset(leg)); });
}

template <bool kSquare>
static void product(const Product& job, Lookahead& ahead) {
  Prefetcher prefetcher{ahead};
  for (std::size_t group = 0; group != job.groups; ++group) {
    const std::size_t at = group * kProductRadix * kCellSize;
    Group twiddles;
    unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      twiddles[leg] = in_register(load_cell(job.lane_twiddles + leg * kCellSize)) *
                      broadcast(job.group_twiddles[group], leg);
    });
    std::array<Group, kSquare ? 2 : 4> x;
    for (std::size_t row = 0; row != x.size(); ++row) {
      prefetcher.step();
      x[row] = finish_forward((row < 2 ? job.rows[row] : job.factor_rows[row - 2]) + at, twiddles);
    }
    static_assert(kProductRadix == 8);
    const Cell quarter_root = twiddles[1] * Vector{0.25};
    const Cells<2> roots{quarter_root, arith::rotate<Fp64, 1, kProductRadix>(quarter_root)};
    unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      const Cell factor = arith::pair_factor<Fp64>(arith::quarter_turns<leg / 2>(roots[leg % 2]));
      arith::Partners<Vector> pair{x[0][leg], x[1][leg]};
      if constexpr (kSquare) {
        pair = square_partners(pair, factor);
      } else {
        pair = multiply_partners(pair, {x[2][leg], x[3][leg]}, factor);
      }
      x[0][leg] = pair.x;
      x[1][leg] = pair.y;
    });
    for (std::size_t row = 0; row != 2; ++row) {
      prefetcher.step();
      start_inverse(x[row], twiddles, job.rows[row] + at);
    }
  }
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
