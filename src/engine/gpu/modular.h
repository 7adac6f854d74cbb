#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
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

  /// Tables hold a residue already split for the multipliers, one part in each half of the word.
  static Word to_entry(Exact value) {
    return static_cast<Word>((value.value() & kLowMask) | value.value() >> kLowBits << 32U);
  }
  static Modular from_entry(const Bits& entry) {
    if constexpr (kQ == 31) {
      return {entry, 0, kModulus};
    } else {
      Modular value{multiply_add_wide(high_half(entry), 1U << kLowBits, join(0U, low_half(entry))),
                    0, kModulus};
      value.is_entry_ = true;
      value.entry_ = entry;
      return value;
    }
  }

  [[nodiscard]] Lane lane() const {
    return {is_entry_ ? entry_.operand() : bits_.operand(), lowest_, highest_, is_entry_};
  }
  static Modular of(const Lane& lane) {
    return lane.is_entry ? from_entry(Bits{lane.operand})
                         : Modular{Bits{lane.operand}, lane.lowest, lane.highest};
  }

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
    const Bits x = reduced().bits_;
    return select(x > kModulus / 2, x - kModulus, x);
  }

  /// Times 2^count, for a count of at most `largest`, which is below kQ.
  [[nodiscard]] Modular rotated(const U32& count, std::uint32_t largest) const {
    const Modular x = kQ == 61 && largest <= kQ - 8 ? natural() : reduced();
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
    return sum_of_products({{Factor{a}, Factor{b}}});
  }

  friend Modular fma(const Modular& a, const Modular& b, const Modular& c) { return a * b + c; }
  friend Modular dot(const Modular& a, const Modular& b, const Modular& c, const Modular& d) {
    return sum_of_products({{Factor{a}, Factor{b}}, {Factor{c}, Factor{d}}});
  }

  // Complex products prepare each factor once, and reduce once for each part.
  using Complex = arith::Complex<Modular>;
  friend Complex operator*(const Complex& a, const Complex& b) {
    const Factor re{a.re};
    const Factor im{a.im};
    const Factor b_re{b.re};
    return {sum_of_products({{re, b_re}, {im, Factor::minus(b.im)}}),
            sum_of_products({{re, Factor{b.im}}, {im, b_re}})};
  }
  friend Complex square(const Complex& a) {
    return {(a.re + a.im) * (a.re - a.im), (a.re + a.re) * a.im};
  }
  friend Complex square_add(const Complex& a, const Complex& c) { return square(a) + c; }
  friend Complex multiply_add(const Complex& a, const Complex& b, const Complex& c) {
    return a * b + c;
  }

 private:
  static constexpr std::uint32_t kLowBits = 31;
  static constexpr std::uint32_t kLowMask = (1U << kLowBits) - 1;
  static constexpr std::uint32_t kHighMask = kLowMask / 2;

  /// A residue as low + high 2^31, ready for 32-bit multipliers. With kQ = 31 there is no high
  /// part.
  struct Factor {
    explicit Factor(const Modular& value) {
      if constexpr (kQ == 31) {
        low = value.reduced().bits_;
      } else {
        const Modular x = value.natural();
        const bool is_loose = x.highest_ > kModulus;
        low = value.is_entry_ ? low_half(value.entry_)
                              : (low_half(x.bits_) & kLowMask) +
                                    (is_loose ? high_half(x.bits_) >> (kQ - 32) : 0U);
        high = value.is_entry_ ? high_half(value.entry_)
                               : low_half(x.bits_ >> kLowBits) & (is_loose ? kHighMask : ~0U);
      }
    }

    static Factor minus(const Modular& value) {
      if (value.natural().highest_ > kModulus) {
        return Factor{-value};
      }
      Factor factor{value};
      factor.low = factor.low ^ kLowMask;
      factor.high = factor.high ^ kHighMask;
      return factor;
    }

    static constexpr Bound kLargestLow = kLowMask + (kReduced - kModulus);
    U32 low;
    U32 high;
  };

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

  static Modular sum_of_products(std::initializer_list<std::pair<Factor, Factor>> terms) {
    U64 outer;
    U64 middle;
    for (const auto& [a, b] : terms) {
      outer = multiply_add_wide(a.low, b.low, outer);
      if constexpr (kQ == 61) {
        outer = multiply_add_wide(a.high + a.high, b.high, outer);  // 2^62 = 2.
        middle = multiply_add_wide(a.low, b.high, multiply_add_wide(a.high, b.low, middle));
      }
    }
    const Bound count = static_cast<Bound>(terms.size());
    Bound highest = count * Factor::kLargestLow * Factor::kLargestLow;
    if constexpr (kQ == 61) {
      constexpr std::uint32_t kWrapBits = kQ - kLowBits;
      outer = multiply_add_wide(low_half(middle) & kHighMask, 1U << kLowBits, outer) +
              (middle >> kWrapBits);
      highest += count * 2 * kHighMask * kHighMask +
                 (count * 2 * Factor::kLargestLow * kHighMask >> kWrapBits) + kModulus;
    }
    return from_wide(outer, highest);
  }

  Bits bits_;
  Bound lowest_ = 0;
  Bound highest_ = 0;
  bool is_entry_ = false;
  U64 entry_;
};

}  // namespace lehmer::gpu
