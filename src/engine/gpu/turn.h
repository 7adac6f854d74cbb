#pragma once

#include "arith/word_layout.h"
#include "engine/gpu/integer.h"

namespace lehmer::gpu {

/// How far an item of the carry step turns its pairs round, so that weights become constants.
///
/// The n pairs that an item holds of a column have phases 1 / n apart. With the lowest of them
/// first, each word's phase is a constant plus the item's own, which is below 1 / n. So the
/// compiler knows nearly all widths, and all weights but for one common factor. The first stage's
/// twiddles take that factor, and undo the turn.
class Turn {
 public:
  /// For `pairs` pairs, spread evenly over the number from `first_word` on.
  Turn(arith::WordLayout words, std::uint32_t pairs, const U32& first_word);

  /// Place k holds the pair that lies k + steps() on from the first, modulo their number.
  [[nodiscard]] U32 steps() const;
  /// Whether the word that lies so far from place 0 has a phase that wraps; and whether it is big.
  [[nodiscard]] Bool wraps(std::uint64_t distance) const;
  [[nodiscard]] Bool is_big(std::uint64_t distance) const;

  /// Place k holds the pair that follows the one in place k + lead of an item that starts
  /// `distance` words earlier. That lead is one of two.
  struct Lead {
    Bool is_first;
    std::uint32_t first;
    std::uint32_t second;
  };
  [[nodiscard]] Lead lead_over(std::uint32_t distance) const;

 private:
  /// Whether the item's own phase is at least this.
  [[nodiscard]] Bool reaches(std::int64_t phase) const;
  /// The steps that lower a phase by 1 / n.
  [[nodiscard]] std::uint32_t lowering_steps() const;

  arith::WordLayout words_;
  std::uint32_t pairs_;
  /// The first word's phase times n, with 32 bits after the point.
  U64 scaled_phase_;
};

}  // namespace lehmer::gpu
