#pragma once

#include "arith/pointwise.h"
#include "engine/cpu/sweep_kernel.h"

/// The middle of the row pass. A transposition gives each lane a block of its own, so that the
/// last stage needs no work across lanes.
namespace lehmer::cpu::LEHMER_CPU_TARGET {

inline constexpr std::size_t kGroupSize = kProductRadix * kCellSize;

using Group = Cells<kProductRadix>;

/// Where the cell lies that, once transposed, is this leg of every block of a group.
constexpr std::size_t group_offset(int leg) {
  return leg % kLanes * 2 * kProductRadix + leg / kLanes * kCellSize;
}

/// Also finds the twiddles of the group.
LEHMER_INLINE void finish_forward(const Product& job, std::size_t group, Group& twiddles) {
  auto of_group = fleeting_twiddles(job.group_twiddles + group * kTwiddlesSize<kProductRadix>);
  unrolled<kProductRadix - 1>([&](auto index) LEHMER_INLINE_LAMBDA {
    constexpr int kLeg = index + 1;
    twiddles[kLeg] = in_register(load_cell(job.lane_twiddles + kLeg * kCellSize)) * of_group(kLeg);
  });
  unrolled<2>([&](auto side) LEHMER_INLINE_LAMBDA {
    double* const cells = job.rows[side] + job.offset + group * kGroupSize;
    Group x;
    unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      x[leg] = in_register(load_cell(cells + group_offset(leg)));
    });
    transpose<Direction::kForward>(x);
    butterfly<Direction::kForward, kProductRadix>(
        [&](int leg) LEHMER_INLINE_LAMBDA { return x[leg]; },
        [&](int leg) LEHMER_INLINE_LAMBDA { return twiddles[leg]; },
        [&](int leg, const Cell& value)
            LEHMER_INLINE_LAMBDA { store(value, cells + leg * kCellSize); });
  });
}

LEHMER_INLINE void start_inverse(const Product& job, std::size_t group, const Group& twiddles) {
  unrolled<2>([&](auto side) LEHMER_INLINE_LAMBDA {
    double* const cells = job.rows[side] + job.offset + group * kGroupSize;
    Group x;
    butterfly<Direction::kInverse, kProductRadix>(
        [&](int leg)
            LEHMER_INLINE_LAMBDA { return in_register(load_cell(cells + leg * kCellSize)); },
        [&](int leg) LEHMER_INLINE_LAMBDA { return twiddles[leg]; },
        [&](int leg, const Cell& value) LEHMER_INLINE_LAMBDA { x[leg] = value; });
    transpose<Direction::kInverse>(x);
    unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      if constexpr (kStoresExchange) {
        store_exchanged(x[leg], cells, leg);
      } else {
        store(x[leg], cells + group_offset(leg));
      }
    });
  });
}

static void finish(const Product& shared_job, Lookahead& ahead) {
  const Product job = shared_job;
  Prefetcher<2 * kProductRadix> prefetcher{ahead};
  for (std::size_t group = 0; group != job.groups; ++group) {
    prefetcher.step();
    Group twiddles;
    finish_forward(job, group, twiddles);
  }
}

template <int kTerms>
LEHMER_INLINE Cell factor_cell(const Product& job, int side, std::size_t at) {
  Cell first = load_cell(job.factor_rows[0][side] + at);
  return kTerms == 1 ? first : first - load_cell(job.factor_rows[1][side] + at);
}

template <int kTerms>
LEHMER_INLINE void multiply_group(const Product& job, std::size_t group, const Cell& twiddle) {
  Group roots = arith::times_each_root<Fp64, kProductRadix>(twiddle * Vector{0.25});
  unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    const std::size_t at = job.offset + group * kGroupSize + leg * kCellSize;
    Cell factor = arith::pair_factor<Fp64>(roots[leg]);
    arith::Partners<Vector> pair{in_register(load_cell(job.rows[0] + at)),
                                 swapped(in_register(load_cell(job.rows[1] + at)))};
    if constexpr (kTerms == 0) {
      pair = square_mirrored(pair, factor);
    } else {
      pair = multiply_mirrored(
          pair, {factor_cell<kTerms>(job, 0, at), swapped(factor_cell<kTerms>(job, 1, at))},
          factor);
    }
    store(pair.x, job.rows[0] + at);
    store(swapped(pair.y), job.rows[1] + at);
  });
}

/// Three short loops over a few groups are faster than one that overflows the registers.
template <int kTerms>
static void product(const Product& shared_job, Lookahead& ahead) {
  const Product job = shared_job;
  Prefetcher<2 * kProductRadix> prefetcher{ahead};
  constexpr std::size_t kBatch = 32 / kProductRadix;
  Group twiddles[kBatch];
  for (std::size_t first = 0; first < job.groups; first += kBatch) {
    const std::size_t count = first + kBatch < job.groups ? kBatch : job.groups - first;
    for (std::size_t i = 0; i != count; ++i) {
      prefetcher.step();
      finish_forward(job, first + i, twiddles[i]);
    }
    for (std::size_t i = 0; i != count; ++i) {
      prefetcher.step();
      multiply_group<kTerms>(job, first + i, twiddles[i][1]);
    }
    for (std::size_t i = 0; i != count; ++i) {
      prefetcher.step();
      start_inverse(job, first + i, twiddles[i]);
    }
  }
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
