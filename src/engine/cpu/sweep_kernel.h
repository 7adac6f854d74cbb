#pragma once

#include <bit>
#include <type_traits>

#include "arith/float_field.h"
#include "arith/paired_dft.h"
#include "engine/cpu/prefetcher.h"
#include "engine/cpu/transpose.h"
#include "engine/cpu/twiddle.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

using arith::Direction;
using arith::Fp64;
using arith::unrolled;

template <int kCount>
using Cells = arith::Values<Vector, kCount>;

struct UnfusedFp64 : Fp64 {
  static constexpr bool kFusesProducts = false;
};

/// The butterflies of odd radices are mostly fused operations, and leave Zen's adders idle.
template <std::size_t kRadix>
using FieldFor = std::conditional_t<kForZen && !std::has_single_bit(kRadix), UnfusedFp64, Fp64>;

template <Direction kDirection, std::size_t kRadix>
LEHMER_INLINE Cells<kRadix> dft(const std::array<Cell, kRadix>& x) {
  if constexpr (kRadix == 1) {
    return x;
  } else {
    return arith::dft<FieldFor<kRadix>, kDirection>(x);
  }
}

/// Splits a polynomial modulo z^(radix n) - w^radix into its remainders modulo the factors
/// z^n - w root(leg, radix), or joins them. `twiddle(leg)` is w^leg.
template <Direction kDirection, int kRadix, bool kTwiddled = true, class Read, class Twiddle,
          class Write>
LEHMER_INLINE void butterfly(const Read& read, const Twiddle& twiddle, const Write& write) {
  constexpr bool kForward = kDirection == Direction::kForward;
  auto input = [&](int leg) LEHMER_INLINE_LAMBDA {
    return kTwiddled && kForward && leg > 0 ? read(leg) * twiddle(leg) : read(leg);
  };
  Cells<kRadix> x;
  if constexpr (kFusesFirstSums && kTwiddled && kForward && kRadix % 2 == 0) {
    x = arith::paired_dft<Fp64, kRadix>([&](int leg) LEHMER_INLINE_LAMBDA {
      return arith::twiddled_butterfly(input(leg), read(leg + kRadix / 2),
                                       twiddle(leg + kRadix / 2));
    });
  } else if constexpr (kForZen && kRadix == 8) {
    // Without twiddles the multipliers would idle, so they take some of the sums.
    Vector one = kTwiddled ? Vector{1.0} : in_register(Vector{1.0});
    x = arith::paired_dft<Fp64, kRadix>([&](int leg) LEHMER_INLINE_LAMBDA {
      Cell a = input(leg);
      Cell b = input(leg + kRadix / 2);
      return Cells<2>{kTwiddled ? a + b : multiply_add(b, one, a), a - b};
    });
    x = arith::in_direction<kDirection>(x);
  } else {
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { x[leg] = input(leg); });
    x = dft<kDirection>(x);
  }
  unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    write(leg, kTwiddled && !kForward && leg > 0 ? times_conjugate(x[leg], twiddle(leg)) : x[leg]);
  });
}

enum class SweepKind { kTwiddled, kSwapping, kLast, kPlain };

template <Direction kDirection, int kRadix, SweepKind kKind>
static void run_sweep(const Sweep& shared_sweep, Lookahead& ahead) {
  const Sweep sweep = shared_sweep;
  auto swapped_if = [](const Cell& value, Direction when) LEHMER_INLINE_LAMBDA {
    return kKind == SweepKind::kSwapping && kDirection == when ? swapped(value) : value;
  };
  // Where registers are short, reading a value for each of its two products is faster.
  constexpr bool kReadsOnce =
      kRadix <= kRoomyRadix || kDirection == Direction::kInverse || kKind == SweepKind::kPlain;
  constexpr bool kHoldsTwiddles = kRadix <= kRoomyRadix && !(kForZen && kKind == SweepKind::kLast);
  Prefetcher<(kKind == SweepKind::kLast ? 2 : 1) * kRadix> prefetcher{ahead};
  const double* twiddles = sweep.twiddles;
  const double* const twiddles_end = twiddles + sweep.blocks * kTwiddlesSize<kRadix>;
  double* block = sweep.data;
  do {
    Cells<kRadix> held;
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { held[leg] = broadcast(twiddles, leg); });
    auto visit = [&](double* cell, std::size_t stride) LEHMER_INLINE_LAMBDA {
      auto twiddle = [&]() LEHMER_INLINE_LAMBDA {
        if constexpr (kHoldsTwiddles || kKind == SweepKind::kPlain) {
          return [&](int leg) LEHMER_INLINE_LAMBDA { return held[leg]; };
        } else {
          return fleeting_twiddles(twiddles);
        }
      }();
      butterfly<kDirection, kRadix, kKind != SweepKind::kPlain>(
          [&](int leg) LEHMER_INLINE_LAMBDA {
            Cell value = load_cell(cell + leg * stride);
            return swapped_if(kReadsOnce ? in_register(value) : value, Direction::kForward);
          },
          twiddle,
          [&](int leg, const Cell& value) LEHMER_INLINE_LAMBDA {
            if constexpr (kStoresExchange && kKind == SweepKind::kLast &&
                          kDirection == Direction::kForward) {
              store_exchanged(value, cell, leg);
            } else {
              store(swapped_if(value, Direction::kInverse), cell + leg * stride);
            }
          });
    };
    if constexpr (kKind == SweepKind::kLast) {
      constexpr std::size_t kLegSize = 2 * kProductRadix;
      for (std::size_t at = 0; at != kLegSize; at += kCellSize) {
        prefetcher.step();
        visit(block + at, kLegSize);
        visit(block + sweep.pitch + at, kLegSize);
      }
    } else {
      double* piece = block;
      std::size_t pieces = sweep.pieces;
      do {
        double* cell = piece;
        do {
          prefetcher.step();
          visit(cell, sweep.leg_stride);
          cell += kCellSize;
        } while (cell != piece + sweep.piece_size);
        piece += sweep.pitch;
      } while (--pieces != 0);
    }
    block += kRadix * sweep.leg_stride;
    twiddles += kTwiddlesSize<kRadix>;
  } while (twiddles != twiddles_end);
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
