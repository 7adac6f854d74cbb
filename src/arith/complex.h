#pragma once

#include <cmath>

#include "arith/unrolled.h"

namespace lehmer::arith {

// A Real is a number, a vector of numbers or a traced value, with +, -, * and fma. Overloads of the
// functions below that are declared beside it are preferred to these.
using std::fma;

/// a * b + c * d.
template <class Real>
LEHMER_INLINE constexpr Real dot(const Real& a, const Real& b, const Real& c, const Real& d) {
  return fma(a, b, c * d);
}

/// re + i im, with i^2 = -1: a complex number, or an element of GF(q^2) for a prime q = 3 mod 4.
template <class Real>
struct Complex {
  Real re;
  Real im;

  bool operator==(const Complex&) const = default;
};

template <class Real>
LEHMER_INLINE constexpr Complex<Real> operator+(const Complex<Real>& a, const Complex<Real>& b) {
  return {a.re + b.re, a.im + b.im};
}

template <class Real>
LEHMER_INLINE constexpr Complex<Real> operator-(const Complex<Real>& a, const Complex<Real>& b) {
  return {a.re - b.re, a.im - b.im};
}

template <class Real>
LEHMER_INLINE constexpr Complex<Real> operator*(const Complex<Real>& a, const Real& b) {
  return {a.re * b, a.im * b};
}

template <class Real>
LEHMER_INLINE constexpr Complex<Real> operator*(const Complex<Real>& a, const Complex<Real>& b) {
  return {dot(-a.im, b.im, a.re, b.re), dot(a.re, b.im, a.im, b.re)};
}

template <class Real>
LEHMER_INLINE constexpr Complex<Real> conjugate(const Complex<Real>& a) {
  return {a.re, -a.im};
}

/// a * conjugate(b), with one minus sign, which a fused operation absorbs.
template <class Real>
LEHMER_INLINE constexpr Complex<Real> times_conjugate(const Complex<Real>& a,
                                                      const Complex<Real>& b) {
  return {dot(a.re, b.re, a.im, b.im), dot(-a.re, b.im, a.im, b.re)};
}

template <class Real>
LEHMER_INLINE constexpr Complex<Real> square(const Complex<Real>& a) {
  return {dot(-a.im, a.im, a.re, a.re), (a.re + a.re) * a.im};
}

/// a * b + c, for a real b.
template <class Real>
LEHMER_INLINE Complex<Real> multiply_add(const Complex<Real>& a, const Real& b,
                                         const Complex<Real>& c) {
  return {fma(a.re, b, c.re), fma(a.im, b, c.im)};
}

/// a * b + c.
template <class Real>
LEHMER_INLINE Complex<Real> multiply_add(const Complex<Real>& a, const Complex<Real>& b,
                                         const Complex<Real>& c) {
  return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}

/// a^2 + c.
template <class Real>
LEHMER_INLINE Complex<Real> square_add(const Complex<Real>& a, const Complex<Real>& c) {
  return {fma(a.re, a.re, fma(-a.im, a.im, c.re)), fma(a.re + a.re, a.im, c.im)};
}

/// a * (-i)^kTurns: the fourth root of unity of a forward transform is -i in every field.
template <int kTurns, class Real>
LEHMER_INLINE Complex<Real> quarter_turns(const Complex<Real>& a) {
  if constexpr (kTurns % 4 == 0) {
    return a;
  } else if constexpr (kTurns % 4 == 1) {
    return {a.im, -a.re};
  } else if constexpr (kTurns % 4 == 2) {
    return {-a.re, -a.im};
  } else {
    return {-a.im, a.re};
  }
}

}  // namespace lehmer::arith
