#pragma once

#include "arith/float_field.h"
#include "arith/paired_dft.h"
#include "engine/cpu/prefetcher.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

using arith::Direction;
using arith::Fp64;
using arith::unrolled;

template <int kCount>
using Cells = arith::Values<Vector, kCount>;

/// Up to this radix, a butterfly leaves half of the registers free.
inline constexpr int kRoomyRadix = kRegisters / 4;

LEHMER_INLINE Cell broadcast(const Twiddles& twiddles, int leg) {
  return {Vector{twiddles.re[leg]}, Vector{twiddles.im[leg]}};
}

template <Direction kDirection, std::size_t kRadix>
LEHMER_INLINE Cells<kRadix> dft(const std::array<Cell, kRadix>& x) {
  if constexpr (kRadix == 1) {
    return x;
  } else {
    return arith::dft<Fp64, kDirection>(x);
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
  if constexpr (kFused && kTwiddled && kForward && kRadix % 2 == 0 && kRadix <= kRoomyRadix) {
    x = arith::paired_dft<Fp64, kRadix>([&](int leg) LEHMER_INLINE_LAMBDA {
      return arith::twiddled_butterfly(input(leg), read(leg + kRadix / 2),
                                       twiddle(leg + kRadix / 2));
    });
  } else {
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { x[leg] = input(leg); });
    x = dft<kDirection>(x);
  }
  unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    write(leg, kTwiddled && !kForward && leg > 0 ? times_conjugate(x[leg], twiddle(leg)) : x[leg]);
  });
}

enum class SweepKind { kTwiddled, kLast, kPlain };

template <Direction kDirection, int kRadix, SweepKind kKind>
static void run_sweep(const Sweep& shared_sweep, Lookahead& ahead) {
  constexpr bool kLastOfColumn = kKind == SweepKind::kLast;
  const Sweep sweep = shared_sweep;
  auto conjugated = [](int leg, Direction side) LEHMER_INLINE_LAMBDA {
    return kLastOfColumn && kDirection == side && leg >= kRadix - kRadix / 2;
  };
  Prefetcher<kRadix> prefetcher{ahead};
  const std::size_t block_stride = kRadix * sweep.leg_stride;
  double* block = sweep.data;
  for (const Twiddles* twiddles = sweep.twiddles; twiddles != sweep.twiddles + sweep.blocks;
       ++twiddles, block += block_stride) {
    Cells<kRadix> held;
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { held[leg] = broadcast(*twiddles, leg); });
    double* cell = block;
    double* piece_end = block + sweep.piece_size;
    for (std::size_t left = sweep.pieces * (sweep.piece_size / kCellSize); left != 0; --left) {
      prefetcher.step();
      butterfly<kDirection, kRadix, kKind != SweepKind::kPlain>(
          [&](int leg) LEHMER_INLINE_LAMBDA {
            Cell value = load_cell(cell + leg * sweep.leg_stride);
            if constexpr (kRegisters == 32 || kDirection == Direction::kInverse) {
              value = in_register(value);
            }
            return conjugated(leg, Direction::kInverse) ? conjugate(value) : value;
          },
          [&](int leg) LEHMER_INLINE_LAMBDA {
            return kRadix <= kRoomyRadix ? held[leg] : broadcast(*twiddles, leg);
          },
          [&](int leg, const Cell& value) LEHMER_INLINE_LAMBDA {
            store(conjugated(leg, Direction::kForward) ? conjugate(value) : value,
                  cell + leg * sweep.leg_stride);
          });
      cell += kCellSize;
      // A leg of the last stage of a column is one piece.
      if (!kLastOfColumn && cell == piece_end) {
        piece_end += sweep.pitch;
        cell = piece_end - sweep.piece_size;
      }
    }
  }
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
