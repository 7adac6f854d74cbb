#pragma once

#include <cstdint>

namespace lehmer::arith {

/// How p bits are spread over n words, for the irrational-base weighted transform of Crandall and
/// Fagin. Word j starts at bit ceil(p j / n), and is weighted with 2^(phase(j) / n).
struct WordLayout {
  std::uint32_t exponent;
  std::uint32_t length;

  [[nodiscard]] constexpr std::uint64_t position(std::uint64_t word) const {
    return (exponent * word + length - 1) / length;
  }
  /// In [0, n). The phase of a sum of indices is the sum of their phases modulo n, and each time
  /// that sum wraps, the product of their weights is twice too large.
  [[nodiscard]] constexpr std::uint32_t phase(std::uint64_t word) const {
    return static_cast<std::uint32_t>(position(word) * length - exponent * word);
  }
  [[nodiscard]] constexpr std::uint32_t small_width() const { return exponent / length; }
  /// A word has one bit more than the small width if its phase is below this.
  [[nodiscard]] constexpr std::uint32_t big_below() const { return exponent % length; }
  [[nodiscard]] constexpr double bits_per_word() const {
    return static_cast<double>(exponent) / length;
  }
};

}  // namespace lehmer::arith
