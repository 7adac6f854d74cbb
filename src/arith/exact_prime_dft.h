#pragma once

#include <array>
#include <cstddef>

#include "arith/complex.h"

/// Transforms of odd prime length in a field whose odd roots are real and whose products are dear:
/// 1 general product for each part at length 3, 5 at length 5, 10 at 7 and 34 at 11.
namespace lehmer::arith {

/// The sum of values[j] factor(j) for j below `count`, with two products to each reduction.
template <class Field, class Real, std::size_t kSize, class Factor>
Complex<Real> weighted_sum(const std::array<Complex<Real>, kSize>& values, std::size_t count,
                           const Factor& factor) {
  const auto constant = [&](std::size_t j) { return Field::template constant<Real>(factor(j)); };
  Complex<Real> sum = count % 2 != 0 ? values[0] * constant(0) : Complex<Real>{};
  for (std::size_t j = count % 2; j < count; j += 2) {
    sum = sum + Complex<Real>{dot(values[j].re, constant(j), values[j + 1].re, constant(j + 1)),
                              dot(values[j].im, constant(j), values[j + 1].im, constant(j + 1))};
  }
  return sum;
}

/// matrix(k, j) times the values, where all rows and columns of the matrix have the same sum. Less
/// its mean it has rank n - 1, which saves a row and a column of products.
template <class Field, class Real, std::size_t kSize, class Matrix>
std::array<Complex<Real>, kSize> balanced_product(const Matrix& matrix,
                                                  std::array<Complex<Real>, kSize> values) {
  using Exact = typename Field::Exact;
  Exact mean = matrix(0, kSize - 1);
  Complex<Real> total = values.back();
  for (std::size_t j = 0; j + 1 < kSize; ++j) {
    mean = mean + matrix(0, j);
    total = total + values[j];
    values[j] = values[j] - values.back();
  }
  mean = mean / Exact{kSize};
  std::array<Complex<Real>, kSize> result;
  result.fill(total * Field::template constant<Real>(mean));
  for (std::size_t k = 0; k + 1 < kSize; ++k) {
    const auto part =
        weighted_sum<Field>(values, kSize - 1, [&](std::size_t j) { return matrix(k, j) - mean; });
    result[k] = result[k] + part;
    result.back() = result.back() - part;
  }
  return result;
}

template <class Field, class Real, std::size_t kN>
std::array<Complex<Real>, kN> exact_prime_dft(const std::array<Complex<Real>, kN>& x) {
  using Exact = typename Field::Exact;
  constexpr std::size_t kHalf = kN / 2;
  // One of each pair j, -j. If n = 3 mod 4 the squares will do; they form a group, so the rows of
  // the odd part are rearrangements of each other, as those of the even part always are.
  constexpr bool kSquares = kN % 4 == 3;
  const auto index = [](std::size_t j) { return kSquares ? (j + 1) * (j + 1) % kN : j + 1; };
  const auto root = [&](std::size_t k, std::size_t j, bool inverse) {
    return Field::root(index(k) * (inverse ? kN - index(j) : index(j)), kN).re / Exact{2};
  };
  const auto even_matrix = [&](std::size_t k, std::size_t j) {
    return root(k, j, false) + root(k, j, true);
  };
  const auto odd_matrix = [&](std::size_t k, std::size_t j) {
    return root(k, j, false) - root(k, j, true);
  };

  std::array<Complex<Real>, kHalf> sums;
  std::array<Complex<Real>, kHalf> differences;
  std::array<Complex<Real>, kN> y;
  y[0] = x[0];
  for (std::size_t j = 0; j < kHalf; ++j) {
    sums[j] = x[index(j)] + x[kN - index(j)];
    differences[j] = x[index(j)] - x[kN - index(j)];
    y[0] = y[0] + sums[j];
  }
  const auto even = balanced_product<Field>(even_matrix, sums);
  auto odd = balanced_product<Field>(odd_matrix, differences);
  for (std::size_t k = 0; k < kHalf; ++k) {
    if constexpr (!kSquares) {
      odd[k] =
          weighted_sum<Field>(differences, kHalf, [&](std::size_t j) { return odd_matrix(k, j); });
    }
    y[index(k)] = x[0] + even[k] + odd[k];
    y[kN - index(k)] = x[0] + even[k] - odd[k];
  }
  return y;
}

}  // namespace lehmer::arith
