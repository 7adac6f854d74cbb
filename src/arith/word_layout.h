#pragma once

#include <cmath>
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
  [[nodiscard]] constexpr std::uint32_t word_of(std::uint64_t bit) const {
    return static_cast<std::uint32_t>(bit * length / exponent);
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
  /// Of the weighted coefficients of a square of random words. Such words have the mean square
  /// 0.18 4^b, for b bits per word, and a coefficient sums n / 2 doubled products of them.
  [[nodiscard]] double coefficient_deviation_log2() const {
    return 2 * bits_per_word() + 0.5 * std::log2(length) - 1.97;
  }
};

}  // namespace lehmer::arith
