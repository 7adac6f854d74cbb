#pragma once

#include "arith/dft.h"

/// Forward transforms of even length whose first sums and differences come from the caller, who can
/// fuse them with the products that go before.
namespace lehmer::arith {

/// a + b w and a - b w, in six fused operations instead of eight.
template <class Real>
LEHMER_INLINE Values<Real, 2> twiddled_butterfly(const Complex<Real>& a, const Complex<Real>& b,
                                                 const Complex<Real>& w) {
  Complex<Real> sum = multiply_add(b, w, a);
  return {sum, multiply_add(a, Real{2.0}, quarter_turns<2>(sum))};
}

/// The transform of x[kFirst], x[kFirst + kStride] and so on. `pair(j)` gives x[j] + x[j + n / 2]
/// and x[j] - x[j + n / 2], where n = kN kStride; it is called once for each j, as late as can be.
template <class Field, int kN, int kFirst = 0, int kStride = 1, class Pair>
LEHMER_INLINE auto paired_dft(const Pair& pair) {
  static_assert(kN % 2 == 0);
  using Value = typename decltype(pair(0))::value_type;
  constexpr int kHalf = kN / 2;
  std::array<Value, kN> y;
  if constexpr (kN == 2) {
    y = pair(kFirst);
  } else if constexpr (kHalf % 2 == 0) {
    auto even = paired_dft<Field, kHalf, kFirst, 2 * kStride>(pair);
    auto odd = paired_dft<Field, kHalf, kFirst + kStride, 2 * kStride>(pair);
    unrolled<kHalf>([&](auto k) LEHMER_INLINE_LAMBDA {
      auto outputs = twisted_butterfly<Field, decltype(k)::value, kN>(even[k], odd[k]);
      y[k] = outputs[0];
      y[k + kHalf] = outputs[1];
    });
  } else {
    std::array<Value, kHalf> sums;
    std::array<Value, kHalf> differences;
    unrolled<kHalf>([&](auto j) LEHMER_INLINE_LAMBDA {
      auto both = pair(kFirst + j * kStride);
      sums[j] = both[0];
      differences[j] = quarter_turns<2 * decltype(j)::value>(both[1]);
    });
    sums = forward_dft<Field>(sums);
    differences = forward_dft<Field>(differences);
    unrolled<kHalf>([&](auto k) LEHMER_INLINE_LAMBDA {
      y[2 * k] = sums[k];
      y[(2 * k + kHalf) % kN] = differences[k];
    });
  }
  return y;
}

}  // namespace lehmer::arith
