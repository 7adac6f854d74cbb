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

LEHMER_INLINE Group twiddles_of(const Product& job, std::size_t group) {
  Group twiddles;
  unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    twiddles[leg] = in_register(load_cell(job.lane_twiddles + leg * kCellSize)) *
                    broadcast(job.group_twiddles[group], leg);
  });
  return twiddles;
}

static void finish(const Product& job, Lookahead& ahead) {
  Prefetcher prefetcher{ahead};
  for (std::size_t group = job.first_group; group != job.end_group; ++group) {
    const Group twiddles = twiddles_of(job, group);
    for (double* const row : job.rows) {
      prefetcher.step();
      double* const cells = row + group * kProductRadix * kCellSize;
      const Group x = finish_forward(cells, twiddles);
      unrolled<kProductRadix>([&](auto leg)
                                  LEHMER_INLINE_LAMBDA { store(x[leg], cells + leg * kCellSize); });
    }
  }
}

template <int kTerms>
LEHMER_INLINE Cell factor_cell(const Product& job, int side, std::size_t at) {
  const Cell first = load_cell(job.factor_rows[0][side] + at);
  return kTerms == 1 ? first : first - load_cell(job.factor_rows[1][side] + at);
}

template <int kTerms>
static void product(const Product& job, Lookahead& ahead) {
  Prefetcher prefetcher{ahead};
  for (std::size_t group = job.first_group; group != job.end_group; ++group) {
    const std::size_t at = group * kProductRadix * kCellSize;
    const Group twiddles = twiddles_of(job, group);
    std::array<Group, 2> x;
    for (std::size_t row = 0; row != x.size(); ++row) {
      prefetcher.step();
      x[row] = finish_forward(job.rows[row] + at, twiddles);
    }
    static_assert(kProductRadix == 8);
    const Cell quarter_root = twiddles[1] * Vector{0.25};
    const Cells<2> roots{quarter_root, arith::rotate<Fp64, 1, kProductRadix>(quarter_root)};
    unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      const Cell factor = arith::pair_factor<Fp64>(arith::quarter_turns<leg / 2>(roots[leg % 2]));
      arith::Partners<Vector> pair{x[0][leg], x[1][leg]};
      if constexpr (kTerms == 0) {
        pair = square_partners(pair, factor);
      } else {
        const std::size_t cell = at + leg * kCellSize;
        pair = multiply_partners(
            pair, {factor_cell<kTerms>(job, 0, cell), factor_cell<kTerms>(job, 1, cell)}, factor);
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
