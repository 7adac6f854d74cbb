#pragma once

#include "arith/complex.h"

/// The product of two transforms of real sequences, each packed as even + i odd words.
///
/// With E and O the transforms of the even and the odd words, x = E + i O is the packed transform
/// at one frequency k, and y = E - i O is the conjugate of that at the partner frequency. The
/// product is that of the polynomials E + O z modulo z^2 - w, where w = root(k, packed length). So
/// x <- x1 x2 + (1 + w) O1 O2, the same for y, and O1 O2 = -(x1 - y1) (x2 - y2) / 4.
namespace lehmer::arith {

template <class Real>
struct Partners {
  Complex<Real> x;
  Complex<Real> y;
};

/// -(1 + w) / 4, given w / 4.
template <class Field, class Real>
LEHMER_INLINE Complex<Real> pair_factor(const Complex<Real>& quarter_root) {
  using Exact = typename Field::Exact;
  constexpr Exact kMinusQuarter = -(Exact{1} / Exact{4});
  return {Field::template constant<Real>(kMinusQuarter) - quarter_root.re, -quarter_root.im};
}

template <class Real>
LEHMER_INLINE Partners<Real> square_partners(const Partners<Real>& a, const Complex<Real>& factor) {
  const Complex<Real> shared = square(a.x - a.y) * factor;
  return {square_add(a.x, shared), square_add(a.y, shared)};
}

template <class Real>
LEHMER_INLINE Partners<Real> multiply_partners(const Partners<Real>& a, const Partners<Real>& b,
                                               const Complex<Real>& factor) {
  const Complex<Real> shared = (a.x - a.y) * (b.x - b.y) * factor;
  return {multiply_add(a.x, b.x, shared), multiply_add(a.y, b.y, shared)};
}

/// The same two products where y comes and goes as its conjugate, which changes no sign.
template <class Real>
LEHMER_INLINE Partners<Real> square_mirrored(const Partners<Real>& a, const Complex<Real>& factor) {
  Complex<Real> shared = square(a.x - conjugate(a.y)) * factor;
  return {square_add(a.x, shared), square_add(a.y, conjugate(shared))};
}

template <class Real>
LEHMER_INLINE Partners<Real> multiply_mirrored(const Partners<Real>& a, const Partners<Real>& b,
                                               const Complex<Real>& factor) {
  Complex<Real> shared = (a.x - conjugate(a.y)) * (b.x - conjugate(b.y)) * factor;
  return {multiply_add(a.x, b.x, shared), multiply_add(a.y, b.y, conjugate(shared))};
}

}  // namespace lehmer::arith
