#pragma once

#include <cstdint>

#include "engine/gpu/plan.h"

namespace lehmer::gpu {

/// The orders in which a pass keeps positions and frequencies, both chosen to save products.
///
/// A stage with twiddles puts frequency j - centre(stage) in its place j, so that they come in
/// conjugate pairs. A `coprime` pass orders positions by the Chinese remainder theorem, so that its
/// last two stages need no twiddles between them (Good and Thomas).
///
/// The first stage makes a block of each of its outputs. A `paired` pass mirrors those of negative
/// frequency: it conjugates them, and puts each behind its opposite. The later stages then bring
/// opposite frequencies to the same place in the two blocks. The one or two blocks that are their
/// own opposites come last. The templates work on plain and on traced integers.
class PassOrder {
 public:
  explicit PassOrder(const PassPlan& pass);

  /// Whether twiddles lie between this stage and the next.
  [[nodiscard]] bool has_twiddles(std::size_t stage) const { return stage < twiddled_stages_; }
  [[nodiscard]] std::uint32_t centre(std::size_t stage) const {
    return has_twiddles(stage) ? (radices_[stage] - 1) / 2 : 0;
  }
  /// Unless the pass is coprime, output i has the frequency i - bias().
  [[nodiscard]] std::uint32_t bias() const { return bias_; }

  /// Whether the first stage's output j is mirrored, and which block it becomes.
  [[nodiscard]] bool mirrors(std::uint32_t j) const { return paired_ && j < centre(0); }
  [[nodiscard]] std::uint32_t block(std::uint32_t j) const;

  /// In a paired pass, the last stage's butterflies have their outputs in another order than their
  /// values in the tile: two blocks take turns. From the tile's order to the outputs', and back.
  template <class Int>
  [[nodiscard]] Int paired_output(const Int& butterfly) const {
    return transposed(butterfly, 2, block_butterflies());
  }
  template <class Int>
  [[nodiscard]] Int paired_butterfly(const Int& output) const {
    return transposed(output, block_butterflies(), 2);
  }
  /// The outputs in an order that goes through all blocks first.
  template <class Int>
  [[nodiscard]] Int across_blocks(const Int& number) const {
    const std::uint32_t blocks = radices_.front() / 2 * 2;
    return unless_last_odd<Int>(number, number % blocks / 2U * (2 * block_butterflies()) +
                                            number / blocks * 2U + number % 2U);
  }

  /// Where a position lies from the first stage on, and back.
  template <class Int>
  [[nodiscard]] Int slot(const Int& position) const {
    if (last_ == 1) {
      return position;
    }
    const std::uint32_t block = before_last_ * last_;
    return position / block * block + position * last_inverse_ % before_last_ * last_ +
           position % last_;
  }
  template <class Int>
  [[nodiscard]] Int position(const Int& slot) const {
    if (last_ == 1) {
      return slot;
    }
    const std::uint32_t block = before_last_ * last_;
    const Int within =
        slot % block / last_ * last_ + slot % last_ * (before_last_ * before_last_inverse_);
    return slot / block * block + within % block;
  }

  /// Which output has a frequency, which is below the length; and back.
  template <class Int>
  [[nodiscard]] Int output(const Int& frequency) const {
    return turned<Int>((frequency + bias_) % length_, before_last_inverse_);
  }
  [[nodiscard]] std::uint32_t frequency(std::uint32_t output) const {
    return (turned(output, last_ - before_last_inverse_) + length_ - bias_) % length_;
  }

 private:
  [[nodiscard]] std::uint32_t block_butterflies() const {
    return length_ / radices_.front() / radices_.back();
  }

  /// Transposes the butterflies of each two blocks, which are so many rows of so many columns.
  template <class Int>
  [[nodiscard]] Int transposed(const Int& index, std::uint32_t rows, std::uint32_t columns) const {
    const Int within = index % (rows * columns);
    return unless_last_odd<Int>(index, index - within + within % columns * rows + within / columns);
  }

  /// An odd block at the end keeps its order.
  template <class Int>
  [[nodiscard]] Int unless_last_odd(const Int& index, const Int& changed) const {
    if (radices_.front() % 2 == 0) {
      return changed;
    }
    return changed + index / ((radices_.front() - 1) * block_butterflies()) * (index - changed);
  }

  /// Adds `turns` times the digit before the last to the last digit.
  template <class Int>
  [[nodiscard]] Int turned(const Int& index, std::uint32_t turns) const {
    if (last_ == 1) {
      return index;
    }
    const std::uint32_t step = length_ / last_;
    return (index + index % step / (step / before_last_) * (turns * step)) % length_;
  }

  std::vector<std::uint32_t> radices_;
  std::uint32_t length_;
  std::size_t twiddled_stages_;
  bool paired_;
  std::uint32_t bias_ = 0;
  // The last two radices of a coprime pass, and their inverses modulo each other; else 1 and 0.
  std::uint32_t before_last_;
  std::uint32_t last_;
  std::uint32_t before_last_inverse_;
  std::uint32_t last_inverse_;
};

}  // namespace lehmer::gpu
