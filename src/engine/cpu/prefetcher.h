#pragma once

#include "engine/cpu/kernels.h"
#include "engine/cpu/vector.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

/// Keeps the hot part of a Lookahead in registers, for a loop that visits kCells in each round.
template <std::size_t kCells>
class Prefetcher {
 public:
  LEHMER_INLINE explicit Prefetcher(Lookahead& state)
      : state_{state},
        next_{state.next},
        piece_end_{state.piece_end},
        advance_{kCells * state.pace < kBytes ? kCells * state.pace : kBytes} {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  LEHMER_INLINE ~Prefetcher() {
    state_.next = next_;
    state_.piece_end = piece_end_;
  }

  LEHMER_INLINE void step() {
    if (next_ >= piece_end_) [[unlikely]] {
      start_piece();
    }
    constexpr int kSecondLevel = 2;
    arith::unrolled<kLines>([&](auto line) LEHMER_INLINE_LAMBDA {
      __builtin_prefetch(next_ + line * kCacheLine, 0, kSecondLevel);
    });
    next_ += advance_;
  }

 private:
  LEHMER_INLINE void start_piece() {
    if (state_.later_pieces != 0) {
      --state_.later_pieces;
      piece_end_ += state_.pitch;
      next_ = piece_end_ - state_.piece_size;
    } else {
      // Asking again and again for a line that is in the cache costs less than a jump.
      next_ = reinterpret_cast<const std::byte*>(&state_);
      piece_end_ = next_ + 1;
      state_.pace = advance_ = 0;
    }
  }

  /// Enough for a pass that visits each cell eight times, as those of long transforms do.
  static constexpr std::size_t kLines =
      (kCells * kCellSize * sizeof(double) - 1) / (8 * kCacheLine) + 1;
  static constexpr std::size_t kBytes = kLines * kCacheLine;

  Lookahead& state_;
  const std::byte* next_;
  const std::byte* piece_end_;
  std::size_t advance_;
};

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
