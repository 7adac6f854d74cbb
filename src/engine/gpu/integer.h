#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "arith/carry.h"
#include "kernel/value.h"

namespace lehmer::gpu {

using kernel::Bool;
using kernel::I32;
using kernel::I64;
using kernel::U32;
using kernel::U64;

/// A traced integer in two's complement, of as many 32-bit limbs as its bounds need.
class Integer {
 public:
  static constexpr std::uint32_t kLimbBits = 32;

  Integer() = default;
  explicit Integer(std::vector<U32> limbs) : limbs_{std::move(limbs)} {}
  explicit Integer(const I64& value);

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(limbs_.size()); }
  /// Any limb: those past the last repeat the sign.
  [[nodiscard]] U32 limb(std::uint32_t index) const;
  /// Limbs `index` and `index + 1`.
  [[nodiscard]] U64 two_limbs(std::uint32_t index) const;
  [[nodiscard]] Integer resized(std::uint32_t limbs) const;

  /// The value as size() lanes of which none is the least 32-bit integer. It must fit
  /// 31 size() + 1 bits, and not be within 2^(31 size() - 31) of the least such value.
  [[nodiscard]] std::vector<I32> lanes() const;
  static Integer from_lanes(std::span<const I32> lanes);

 private:
  std::vector<U32> limbs_{U32{}};
};

/// As wide as the wider operand; the sum must fit.
Integer operator+(const Integer& a, const Integer& b);

Integer select(const Bool& condition, const Integer& yes, const Integer& no);

/// digits[0] + M0 (digits[1] + M1 (...)), for Mersenne primes M0, M1...: what the Chinese remainder
/// theorem makes of a number's images in several rings.
struct MixedRadix {
  struct Digit {
    Integer value;
    int modulus_log2 = 0;  ///< Of one more than the modulus. The last digit needs none.
  };
  std::vector<Digit> digits;

  [[nodiscard]] int modulus_log2() const;
  /// The number, in at most this many limbs.
  [[nodiscard]] Integer value(std::uint32_t limbs) const;
};

/// The width of one word.
struct Width {
  U32 bits;                   ///< `small`, or one more.
  std::uint32_t small;        ///< At most 61.
  std::uint32_t carry_limbs;  ///< Enough for what is left of a coefficient above the word.
};

/// Limbs for a word, with two bits to spare.
constexpr std::uint32_t word_limbs(std::uint32_t small_width) {
  return small_width + 3 <= Integer::kLimbBits ? 1 : 2;
}

arith::Split<Integer> split(const Integer& value, const Width& width);

}  // namespace lehmer::gpu
