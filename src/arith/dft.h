#pragma once

#include <array>
#include <cstddef>
#include <numeric>
#include <utility>

#include "arith/complex.h"
#include "arith/exact_prime_dft.h"

/// Short transforms in registers. They know nothing of devices, memory, or which field they are in.
namespace lehmer::arith {

enum class Direction { kForward, kInverse };

template <class Real, int kCount>
using Values = std::array<Complex<Real>, static_cast<std::size_t>(kCount)>;

/// a + b c and a - b c, for a real c.
template <class Field, class Real>
LEHMER_INLINE Values<Real, 2> scaled_butterfly(const Complex<Real>& a, const Complex<Real>& b,
                                               const Real& c) {
  if constexpr (Field::kFusesProducts) {
    return {multiply_add(b, c, a), multiply_add(b, -c, a)};
  } else {
    const Complex<Real> product = b * c;
    return {a + product, a - product};
  }
}

/// a * root(kK, kN).
template <class Field, int kK, int kN, class Real>
LEHMER_INLINE Complex<Real> rotate(const Complex<Real>& a) {
  if constexpr (4 * kK % kN == 0) {
    return quarter_turns<4 * kK / kN>(a);
  } else {
    constexpr auto kRoot = Field::root(kK, kN);
    return a * Complex<Real>{Field::template constant<Real>(kRoot.re),
                             Field::template constant<Real>(kRoot.im)};
  }
}

/// a * root(k, kN) for every k. Those a quarter or half turn from an earlier one are free.
template <class Field, int kN, class Real>
LEHMER_INLINE Values<Real, kN> times_each_root(const Complex<Real>& a) {
  constexpr int kSectors = std::gcd(kN, 4);
  constexpr int kPeriod = kN / kSectors;
  Values<Real, kN> products;
  unrolled<kN>([&](auto k) LEHMER_INLINE_LAMBDA {
    constexpr int kK = decltype(k)::value;
    if constexpr (kK < kPeriod) {
      products[k] = rotate<Field, kK, kN>(a);
    } else {
      products[k] = quarter_turns<4 / kSectors>(products[kK - kPeriod]);
    }
  });
  return products;
}

/// a + b w and a - b w for w = root(kK, kN), of even order. With w written as c (1 + i t), that is
/// six fused operations; the quarter turn that is split off keeps |t| at most 1.
template <class Field, int kK, int kN, class Real>
LEHMER_INLINE Values<Real, 2> twisted_butterfly(const Complex<Real>& a, const Complex<Real>& b) {
  constexpr int kTurns = (8 * kK + kN) / (2 * kN);
  constexpr int kRest = kK - kTurns * kN / 4;
  const Complex<Real> turned = quarter_turns<kTurns>(b);
  if constexpr (4 * kK % kN == 0) {
    return {a + turned, a - turned};
  } else {
    constexpr auto kRoot = Field::root(kRest + kN, kN);
    const Complex<Real> times_i = quarter_turns<3>(turned);
    const Real c = Field::template constant<Real>(kRoot.re);
    if constexpr (8 * kRest == -kN) {
      return scaled_butterfly<Field>(a, turned + times_i, c);
    } else {
      constexpr auto kTangent = kRoot.im / kRoot.re;
      const Real t = Field::template constant<Real>(kTangent);
      return scaled_butterfly<Field>(a, multiply_add(times_i, t, turned), c);
    }
  }
}

constexpr int smallest_factor(int n) {
  int factor = 2;
  while (n % factor != 0) {
    ++factor;
  }
  return factor;
}

/// The largest power of the smallest prime factor of n that divides it.
constexpr int smallest_prime_power(int n) {
  int power = smallest_factor(n);
  while (n % (power * smallest_factor(n)) == 0) {
    power *= smallest_factor(n);
  }
  return power;
}

template <class Field, class Real, std::size_t kN>
LEHMER_INLINE std::array<Complex<Real>, kN> forward_dft(const std::array<Complex<Real>, kN>& x);

/// Outputs k and n - k share their products: 12 operations for length 3, 32 for 5 and 60 for 7.
template <class Field, int kN, class Real>
LEHMER_INLINE Values<Real, kN> odd_prime_dft(const Values<Real, kN>& x) {
  constexpr int kHalf = kN / 2;
  Values<Real, kHalf> sums;
  Values<Real, kHalf> differences;
  Values<Real, kN> y;
  y[0] = x[0];
  unrolled<kHalf>([&](auto j) LEHMER_INLINE_LAMBDA {
    sums[j] = x[j + 1] + x[kN - 1 - j];
    differences[j] = x[j + 1] - x[kN - 1 - j];
    y[0] = y[0] + sums[j];
  });
  unrolled<kHalf>([&](auto index) LEHMER_INLINE_LAMBDA {
    constexpr int kK = decltype(index)::value + 1;
    constexpr auto kFirstSine = Field::root(kK, kN).im;
    Complex<Real> even = x[0];
    Complex<Real> odd = differences[0];
    unrolled<kHalf>([&](auto j) LEHMER_INLINE_LAMBDA {
      constexpr auto kRoot = Field::root((decltype(j)::value + 1) * kK, kN);
      even = multiply_add(sums[j], Field::template constant<Real>(kRoot.re), even);
      if constexpr (decltype(j)::value > 0) {
        constexpr auto kRatio = kRoot.im / Field::root(kK, kN).im;
        odd = multiply_add(differences[j], Field::template constant<Real>(kRatio), odd);
      }
    });
    const auto pair = scaled_butterfly<Field>(even, quarter_turns<3>(odd),
                                              Field::template constant<Real>(kFirstSine));
    y[kK] = pair[0];
    y[kN - kK] = pair[1];
  });
  return y;
}

/// Length kOuter * kInner. Coprime factors need no twiddles between them (Good and Thomas).
template <class Field, int kOuter, int kInner, class Real>
LEHMER_INLINE Values<Real, kOuter * kInner> composite_dft(const Values<Real, kOuter * kInner>& x) {
  constexpr int kN = kOuter * kInner;
  constexpr bool kCoprime = kInner % smallest_factor(kOuter) != 0;
  std::array<Values<Real, kInner>, kOuter> parts;
  unrolled<kOuter>([&](auto a) LEHMER_INLINE_LAMBDA {
    unrolled<kInner>([&](auto b) LEHMER_INLINE_LAMBDA {
      parts[a][b] = x[(a * (kCoprime ? kInner : 1) + b * kOuter) % kN];
    });
    parts[a] = forward_dft<Field>(parts[a]);
  });
  Values<Real, kN> y;
  unrolled<kInner>([&](auto k) LEHMER_INLINE_LAMBDA {
    constexpr int kK = decltype(k)::value;
    Values<Real, kOuter> column;
    if constexpr (kOuter == 2 && !kCoprime) {
      column = twisted_butterfly<Field, kK, kN>(parts[0][k], parts[1][k]);
    } else {
      unrolled<kOuter>([&](auto a) LEHMER_INLINE_LAMBDA {
        column[a] = rotate<Field, kCoprime ? 0 : decltype(a)::value * kK, kN>(parts[a][k]);
      });
      column = forward_dft<Field>(column);
    }
    unrolled<kOuter>([&](auto j) LEHMER_INLINE_LAMBDA {
      y[kK + j * kInner] = column[kCoprime ? (kK + j * kInner) % kOuter : j];
    });
  });
  return y;
}

template <class Field, class Real, std::size_t kN>
LEHMER_INLINE std::array<Complex<Real>, kN> forward_dft(const std::array<Complex<Real>, kN>& x) {
  constexpr int kLength = kN;
  constexpr int kPrime = smallest_factor(kLength);
  if constexpr (kLength == 2) {
    return {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (kLength == kPrime && !Field::kConjugateInverts) {
    return exact_prime_dft<Field>(x);
  } else if constexpr (kLength == kPrime) {
    return odd_prime_dft<Field, kLength>(x);
  } else {
    constexpr int kPower = smallest_prime_power(kLength);
    constexpr int kOuter = kPower == kLength ? kPrime : kPower;
    return composite_dft<Field, kOuter, kLength / kOuter>(x);
  }
}

/// Turns the outputs of a forward transform into those of either direction.
template <Direction kDirection, class Value, std::size_t kN>
LEHMER_INLINE std::array<Value, kN> in_direction(const std::array<Value, kN>& y) {
  std::array<Value, kN> ordered;
  unrolled<kN>([&](auto k) LEHMER_INLINE_LAMBDA {
    ordered[k] = y[kDirection == Direction::kForward ? k : (kN - k) % kN];
  });
  return ordered;
}

/// y[k] = the sum of x[j] root(j k, n), or of x[j] / root(j k, n) for the inverse; not scaled.
template <class Field, Direction kDirection, class Real, std::size_t kN>
LEHMER_INLINE std::array<Complex<Real>, kN> dft(const std::array<Complex<Real>, kN>& x) {
  return in_direction<kDirection>(forward_dft<Field>(x));
}

}  // namespace lehmer::arith
