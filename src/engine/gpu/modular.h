#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "arith/mersenne_field.h"
#include "engine/gpu/ring.h"

namespace lehmer::gpu {

/// A traced residue modulo M = 2^kQ - 1, for kQ = 31 or 61, that is reduced only when it must be.
///
/// It stands for an integer between two bounds, and holds that integer modulo the word size. The
/// bounds follow every operation while the kernel is traced, and tracing throws if they could ever
/// be too far apart for a word; so no kernel exists that can overflow.
template <int kQ>
class Modular {
 public:
  using Exact = arith::Residue<kQ>;
  using Word = std::conditional_t<kQ == 31, std::uint32_t, std::uint64_t>;
  using Bits = kernel::Value<Word>;

  static constexpr Word kModulus = Exact::kModulus;
  static constexpr Bound kLargestWord = static_cast<Word>(-1);
  /// The upper bound after `reduced`.
  static constexpr Bound kReduced = kModulus + (kQ == 31 ? 0 : 7);

  Modular() = default;
  explicit Modular(Exact value)
      : Modular{static_cast<Word>(value.value()), value.value(), value.value()} {}
  Modular(const Bits& bits, Bound lowest, Bound highest)
      : bits_{bits}, lowest_{lowest}, highest_{highest} {
    if (!fits(lowest, highest)) {
      throw kernel::Misuse{"A lazily reduced residue could overflow."};
    }
  }

  /// From any number up to `highest`.
  static Modular from_wide(const U64& value, Bound highest) {
    if constexpr (kQ == 31) {
      const Modular high{low_half(value >> kQ), 0, highest >> kQ};
      return Modular{low_half(value) & kModulus, 0, kModulus} + high;
    } else {
      return {value, 0, highest};
    }
  }

  [[nodiscard]] Lane lane() const { return {bits_.operand(), lowest_, highest_}; }
  static Modular of(const Lane& lane) { return {Bits{lane.operand}, lane.lowest, lane.highest}; }

  [[nodiscard]] const Bits& bits() const { return bits_; }
  [[nodiscard]] Bound lowest() const { return lowest_; }
  [[nodiscard]] Bound highest() const { return highest_; }

  /// Not negative, so that the bits are the integer itself.
  [[nodiscard]] Modular natural() const {
    const Bound lift = offset(lowest_);
    return {bits_ + static_cast<Word>(lift), lowest_ + lift, highest_ + lift};
  }

  /// In [0, kReduced].
  [[nodiscard]] Modular reduced() const {
    if (const Modular x = natural(); x.highest_ <= kReduced) {
      return x;
    }
    if constexpr (kQ == 31) {
      const bool is_difference = lowest_ < 0 && lowest_ >= -Bound{kModulus} && highest_ <= kModulus;
      const Modular x = is_difference ? *this : natural();
      const Bits other = is_difference ? x.bits_ + kModulus : x.bits_ - kModulus;
      return Modular{min(x.bits_, other), 0, std::max(kReduced, x.highest_ - kModulus)}.reduced();
    } else {
      const Bits x = natural().bits_;
      return {(x & kModulus) + (x >> kQ), 0, kReduced};
    }
  }

  /// The residue of least magnitude, in two's complement; at the very ends it may be a little out.
  [[nodiscard]] Bits balanced() const {
    constexpr Word kHalf = kModulus / 2 + 1;
    return (*this + Modular{Exact{kHalf}}).reduced().bits_ - kHalf;
  }

  /// Times 2^count, for a count of at most `largest`, which is below kQ.
  [[nodiscard]] Modular rotated(const U32& count, std::uint32_t largest) const {
    const Modular x = kQ == 61 ? natural() : reduced();
    const Bits low = (x.bits_ << count) & kModulus;
    const Bits high = x.bits_ >> (U32{kQ} - count);
    if (x.highest_ <= kModulus) {
      return {low | high, 0, kModulus};
    }
    return {low + high, 0, kModulus + (x.highest_ >> (kQ - largest))};
  }

  friend Modular operator-(const Modular& a) {
    const Modular x = fits(-a.highest_, -a.lowest_) ? a : a.reduced();
    return {Word{0} - x.bits_, -x.highest_, -x.lowest_};
  }

  friend Modular operator+(const Modular& a, const Modular& b) { return sum(a, b, false); }
  friend Modular operator-(const Modular& a, const Modular& b) { return sum(a, b, true); }

  friend Modular operator*(const Modular& a, const Modular& b) {
    if (b.lowest_ == b.highest_) {
      const Exact factor{static_cast<std::uint64_t>(b.natural().lowest_)};
      for (const bool negative : {false, true}) {
        if (const std::uint64_t size = (negative ? -factor : factor).value();
            std::has_single_bit(size)) {
          const auto count = static_cast<std::uint32_t>(std::countr_zero(size));
          const Modular product = count == 0 ? a : a.rotated(count, count);
          return negative ? -product : product;
        }
      }
    }
    return sum_of_products({{left(a), right(b)}});
  }

  friend Modular fma(const Modular& a, const Modular& b, const Modular& c) { return a * b + c; }
  friend Modular dot(const Modular& a, const Modular& b, const Modular& c, const Modular& d) {
    return sum_of_products({{left(a), right(b)}, {left(c), right(d)}});
  }

  // Complex products prepare each factor once, and reduce once for each part.
  using Complex = arith::Complex<Modular>;
  friend Complex operator*(const Complex& a, const Complex& b) {
    return multiply_add(a, b, Complex{});
  }
  friend Complex square(const Complex& a) { return square_add(a, Complex{}); }
  friend Complex square_add(const Complex& a, const Complex& c) {
    return {sum_of_products({{left(a.re + a.im), right(a.re - a.im)}}, c.re),
            sum_of_products({{left(a.re + a.re), right(a.im)}}, c.im)};
  }
  friend Complex multiply_add(const Complex& a, const Complex& b, const Complex& c) {
    return product(a, right(b.re), right(b.im), right(-b.im), c);
  }

  /// Modulo M31, a constant is prepared by doubling its parts.
  static std::array<std::uint32_t, 2> prepare(const arith::Complex<Exact>& constant)
    requires(kQ == 31)
  {
    return {static_cast<Word>(2 * constant.re.value()), static_cast<Word>(2 * constant.im.value())};
  }

  static Complex times_prepared(const Complex& a, const std::array<U32, 2>& prepared)
    requires(kQ == 31)
  {
    return product(a, {prepared[0]}, {prepared[1]}, {prepared[1] ^ 2 * kModulus}, Complex{});
  }

  /// A constant c + i d as d, c - d and c + d, with which a product takes three real ones. Each is
  /// low + high 2^31, with signed limbs of at most 2^30 and 2^29 in size.
  static std::array<std::int32_t, 6> prepare(const arith::Complex<Exact>& constant)
    requires(kQ == 61)
  {
    std::array<std::int32_t, 6> limbs{};
    auto* next = limbs.begin();
    for (const Exact value : {constant.im, constant.re - constant.im, constant.re + constant.im}) {
      const auto number = static_cast<std::int64_t>(value.value()) -
                          (value.value() > kModulus / 2 ? std::int64_t{kModulus} : 0);
      const std::int64_t high = (number + (1 << (kRightBits - 1))) >> kRightBits;
      *next++ = static_cast<std::int32_t>(number - (high << kRightBits));
      *next++ = static_cast<std::int32_t>(high);
    }
    return limbs;
  }

  static Complex times_prepared(const Complex& a, const std::array<I32, 6>& prepared)
    requires(kQ == 61)
  {
    const auto add = [&](const Sums& sums, const Limbs& limbs, std::size_t constant) {
      const auto term = [](const U32& x, const I32& y, const U64& sum) {
        using kernel::convert;
        return convert<std::uint64_t>(
            multiply_add_wide(convert<std::int32_t>(x), y, convert<std::int64_t>(sum)));
      };
      const I32& low = prepared.at(2 * constant);
      const I32& high = prepared.at(2 * constant + 1);
      return Sums{term(limbs.high, high, term(limbs.low, low, sums.outer)),
                  term(limbs.low, high + high, term(limbs.high, low, sums.middle))};
    };
    // Two products move the outer sum by a little over 2 M either way, and the middle one by a
    // little over 3 M. So neither leaves the range of a word.
    constexpr Bound kHighestOuter = Bound{5} * kModulus + (Bound{1} << 35U);
    const Limbs re = limbs_of(a.re, kLeftBits, kModulus);
    const Limbs im = limbs_of(a.im, kLeftBits, kModulus);
    const Sums shared = add({3 * kModulus, 4 * kModulus}, {re.low - im.low, re.high - im.high}, 0);
    return {joined(add(shared, re, 1), kHighestOuter), joined(add(shared, im, 2), kHighestOuter)};
  }

 private:
  /// A product's left factor is split here, and its right one there, so that the product of the two
  /// high limbs has the weight 2^61 = 1.
  static constexpr std::uint32_t kLeftBits = 30;
  static constexpr std::uint32_t kRightBits = 31;

  /// A residue, ready for 32-bit multipliers. Either limb may exceed its bits by 7. With kQ = 31
  /// there is no high limb, and a right factor is doubled, so that a product splits between words.
  struct Limbs {
    U32 low;
    U32 high{};
  };
  /// outer + middle 2^kLeftBits.
  struct Sums {
    U64 outer;
    U64 middle;
  };

  /// Up to `highest_unfolded`, the bits above the modulus simply stay in the high limb.
  static Limbs limbs_of(const Modular& value, std::uint32_t low_bits, Bound highest_unfolded) {
    if constexpr (kQ == 31) {
      return {value.reduced().bits_ << (low_bits - kLeftBits)};
    } else {
      const Modular x = value.natural();
      const bool folds = x.highest_ > highest_unfolded;
      return {(low_half(x.bits_) & ((1U << low_bits) - 1)) +
                  (folds ? high_half(x.bits_) >> (kQ - 32) : 0U),
              low_half(x.bits_ >> low_bits) & (folds ? (1U << (kQ - low_bits)) - 1 : ~0U)};
    }
  }
  static Limbs left(const Modular& value) { return limbs_of(value, kLeftBits, kReduced); }
  static Limbs right(const Modular& value) { return limbs_of(value, kRightBits, kReduced); }

  /// a (re + i im) + c.
  static Complex product(const Complex& a, const Limbs& re, const Limbs& im, const Limbs& minus_im,
                         const Complex& c) {
    const Limbs a_re = left(a.re);
    const Limbs a_im = left(a.im);
    return {sum_of_products({{a_re, re}, {a_im, minus_im}}, c.re),
            sum_of_products({{a_re, im}, {a_im, re}}, c.im)};
  }

  static Bound offset(Bound lowest) {
    return lowest >= 0 ? 0 : (kModulus - 1 - lowest) / kModulus * kModulus;
  }
  static bool fits(Bound lowest, Bound highest) { return highest + offset(lowest) <= kLargestWord; }

  static Modular sum(Modular a, Modular b, bool subtract) {
    for (;;) {
      const Bound lowest = a.lowest_ + (subtract ? -b.highest_ : b.lowest_);
      const Bound highest = a.highest_ + (subtract ? -b.lowest_ : b.highest_);
      if (fits(lowest, highest)) {
        return {subtract ? a.bits_ - b.bits_ : a.bits_ + b.bits_, lowest, highest};
      }
      Modular& wider = a.natural().highest_ > b.natural().highest_ ? a : b;
      wider = wider.reduced();
    }
  }

  /// The high half of the middle sum has the weight 2^62 = 2.
  static Modular joined(const Sums& sums, Bound highest_outer) {
    const U64 top = kernel::convert<std::uint64_t>(high_half(sums.middle));
    return from_wide(
        multiply_add_wide(low_half(sums.middle), 1U << kLeftBits, sums.outer) + (top << 1U),
        highest_outer + (Bound{1} << 62U) + (Bound{1} << 33U));
  }

  /// Of one or two terms; more would overflow.
  static Modular sum_of_products(std::initializer_list<std::pair<Limbs, Limbs>> terms,
                                 const Modular& addend = {}) {
    Sums sums;
    if constexpr (kQ == 61) {
      sums.outer = addend.reduced().bits_;
    }
    for (const auto& [a, b] : terms) {
      sums.outer = multiply_add_wide(a.low, b.low, sums.outer);
      if constexpr (kQ == 61) {
        sums.outer = multiply_add_wide(a.high, b.high, sums.outer);
        sums.middle = multiply_add_wide(a.high, b.low, sums.middle);
        sums.middle = multiply_add_wide(a.low + a.low, b.high, sums.middle);
      }
    }
    const auto count = static_cast<Bound>(terms.size());
    if constexpr (kQ == 31) {
      return Modular{high_half(sums.outer), 0, count * kModulus * kModulus >> kQ} +
             Modular{low_half(sums.outer) >> 1U, 0, kModulus} + addend;
    } else {
      return joined(sums, count * 2 * ((1U << kLeftBits) + 7) * ((1U << kRightBits) + 7) +
                              addend.reduced().highest_);
    }
  }

  Bits bits_;
  Bound lowest_ = 0;
  Bound highest_ = 0;
};

}  // namespace lehmer::gpu
