#pragma once

#include "arith/dft.h"
#include "arith/float_field.h"
#include "engine/cpu/prefetcher.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

using arith::Direction;
using arith::Fp64;
using arith::unrolled;

template <int kCount>
using Cells = arith::Values<Vector, kCount>;

/// Up to this radix, the twiddles of a block fit in registers beside a butterfly.
inline constexpr int kHeldRadix = kRegisters == 16 ? 4 : 6;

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
template <Direction kDirection, int kRadix, class Read, class Twiddle, class Write>
LEHMER_INLINE void butterfly(const Read& read, const Twiddle& twiddle, const Write& write) {
  constexpr bool kForward = kDirection == Direction::kForward;
  Cells<kRadix> x;
  unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    x[leg] = kForward && leg > 0 ? read(leg) * twiddle(leg) : read(leg);
  });
  x = dft<kDirection>(x);
  unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    write(leg, !kForward && leg > 0 ? times_conjugate(x[leg], twiddle(leg)) : x[leg]);
  });
}

template <Direction kDirection, int kRadix, bool kLastOfColumn>
static void run_sweep(const Sweep& shared_sweep, Lookahead& ahead) {
  const Sweep sweep = shared_sweep;
  const auto conjugated = [](int leg, Direction side) LEHMER_INLINE_LAMBDA {
    return kLastOfColumn && kDirection == side && leg >= kRadix - kRadix / 2;
  };
  Prefetcher prefetcher{ahead};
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
      butterfly<kDirection, kRadix>(
          [&](int leg) LEHMER_INLINE_LAMBDA {
            if constexpr (kLastOfColumn && kDirection == Direction::kInverse) {
              prefetch_cell(cell + leg * sweep.leg_stride + block_stride);
            }
            const Cell value = load_cell(cell + leg * sweep.leg_stride);
            return conjugated(leg, Direction::kInverse) ? conjugate(value) : value;
          },
          [&](int leg) LEHMER_INLINE_LAMBDA {
            return kRadix <= kHeldRadix ? held[leg] : broadcast(*twiddles, leg);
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
