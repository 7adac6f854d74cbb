#pragma once

#include "arith/dft.h"

namespace lehmer::arith {

/// What a butterfly in a floating-point field multiplies its values by on average, because its
/// constants are rounded. Unlike other round-off, this adds up from stage to stage.
template <class Field, int kRadix>
long double dft_gain() {
  long double sum = 0;
  for (int j = 0; j < kRadix; ++j) {
    Values<long double, kRadix> unit{};
    unit[j].re = 1;
    const auto column = forward_dft<Field>(unit);
    for (int k = 0; k < kRadix; ++k) {
      sum += times_conjugate(column[k], Field::root(j * k, kRadix)).re;
    }
  }
  return sum / (kRadix * kRadix);
}

}  // namespace lehmer::arith
