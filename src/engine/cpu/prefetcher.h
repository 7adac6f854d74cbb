#pragma once

#include "engine/cpu/kernels.h"
#include "engine/cpu/vector.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

inline constexpr std::size_t kLine = kCacheLine / sizeof(double);

/// Keeps the hot part of a Lookahead in registers.
class Prefetcher {
 public:
  LEHMER_INLINE explicit Prefetcher(Lookahead& state)
      : state_{state}, next_{state.next}, piece_end_{state.piece_end} {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  LEHMER_INLINE ~Prefetcher() {
    state_.next = next_;
    state_.piece_end = piece_end_;
  }

  /// Asks for two cells.
  LEHMER_INLINE void step() {
    if (next_ == piece_end_) {
      if (state_.later_pieces == 0) {
        return;
      }
      --state_.later_pieces;
      piece_end_ += state_.pitch;
      next_ = piece_end_ - state_.piece_size;
    }
    constexpr int kSecondLevel = 2;
    arith::unrolled<2 * kCellSize / kLine>([&](auto line) LEHMER_INLINE_LAMBDA {
      __builtin_prefetch(next_ + line * kLine, 0, kSecondLevel);
    });
    next_ += 2 * kCellSize;
  }

 private:
  Lookahead& state_;
  const double* next_;
  const double* piece_end_;
};

LEHMER_INLINE void prefetch_cell(const double* cell) {
  for (std::size_t line = 0; line < kCellSize; line += kLine) {
    __builtin_prefetch(cell + line);
  }
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
