#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "arith/complex.h"

namespace lehmer::arith {

/// The complex numbers, approximated with Scalar.
///
/// A field tells the transform its roots of unity, as `Exact` values on the host, and turns those
/// into constants of whatever Real the transform computes with.
template <class Scalar>
struct FloatField {
  /// With x87's 11 spare bits, a product of two roots still rounds to within 0.502 ulp.
  using Exact = long double;

  /// A product and a sum cost one operation together, so repeating a product is free.
  static constexpr bool kFusesProducts = true;
  /// Roots of odd order lie on the unit circle, as the others do; else they are real.
  static constexpr bool kConjugateInverts = true;

  /// exp(-2 pi i k / n).
  static constexpr Complex<Exact> root(std::uint64_t k, std::uint64_t n) {
    // The angle is reduced in integers to at most an eighth of a turn from an axis.
    const std::uint64_t quarters = (8 * (k % n) + n) / (2 * n);
    const auto rest = static_cast<std::int64_t>(4 * (k % n) - quarters * n);
    const Exact angle =
        std::numbers::pi_v<Exact> / 2 * static_cast<Exact>(rest) / static_cast<Exact>(n);
    Complex<Exact> result{1, 1};
    for (int term = 20; term > 0; term -= 2) {
      result.re = 1 - result.re * angle * angle / (term * (term - 1));
      result.im = 1 - result.im * angle * angle / (term * (term + 1));
    }
    result.im *= -angle;
    for (std::uint64_t turn = 0; turn < quarters; ++turn) {
      result = {result.im, -result.re};
    }
    return result;
  }

  /// 2^(phase / n).
  static Exact weight(std::uint32_t phase, std::uint32_t n) {
    return std::exp2(static_cast<Exact>(phase) / n);
  }

  template <class Real>
  LEHMER_INLINE static Real constant(Exact value) {
    return Real{static_cast<Scalar>(value)};
  }
};

using Fp64 = FloatField<double>;

/// Adding this leaves the nearest integer in the low bits, for any value below 2^51 in size.
template <class Scalar>
inline constexpr Scalar kRounder = sizeof(Scalar) == 8 ? 0x1.8p52 : 0x1.8p23;

template <class Real>
struct Rounded {
  Real biased;   ///< The nearest integer plus kRounder.
  Real negated;  ///< Minus the nearest integer.
  Real error;    ///< The exact product less that integer.
};

/// Rounds value * factor to a multiple of a power of two, given kRounder times that power.
template <class Real>
LEHMER_INLINE Rounded<Real> round_product(const Real& value, const Real& factor,
                                          const Real& rounder) {
  const Real biased = fma(value, factor, rounder);
  const Real negated = rounder - biased;
  return {biased, negated, fma(value, factor, negated)};
}

/// Rounds value * factor to an integer.
template <class Scalar, class Real>
LEHMER_INLINE Rounded<Real> round_product(const Real& value, const Real& factor) {
  return round_product(value, factor, Real{kRounder<Scalar>});
}

}  // namespace lehmer::arith
