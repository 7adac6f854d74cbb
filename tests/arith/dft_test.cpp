#include "arith/dft.h"

#include <gtest/gtest.h>

#include <complex>
#include <random>

#include "arith/float_field.h"

namespace lehmer::arith {
namespace {

std::complex<long double> reference_root(std::int64_t k, std::int64_t n) {
  return std::polar(1.0L, -2 * std::numbers::pi_v<long double> * static_cast<long double>(k % n) /
                              static_cast<long double>(n));
}

TEST(FloatField, RootsAreAccurateBeyondDouble) {
  for (const std::int64_t n : {1, 2, 3, 8, 12, 35, 2359296}) {
    for (std::int64_t k = 0; k < 2 * n; k += 1 + n / 97) {
      const auto root = Fp64::root(k, n);
      EXPECT_LT(std::abs(std::complex{root.re, root.im} - reference_root(k, n)), 1e-18L)
          << k << '/' << n;
    }
  }
}

template <int kN>
void expect_dft_matches_its_definition() {
  std::mt19937 random{kN};
  std::uniform_real_distribution<double> uniform{-1, 1};
  Values<double, kN> x;
  for (auto& value : x) {
    value = {uniform(random), uniform(random)};
  }
  const auto y = dft<Fp64, Direction::kForward>(x);
  const auto back = dft<Fp64, Direction::kInverse>(y);
  for (std::int64_t k = 0; k < kN; ++k) {
    std::complex<long double> sum;
    for (std::int64_t j = 0; j < kN; ++j) {
      sum += std::complex<long double>{x[j].re, x[j].im} * reference_root(j * k, kN);
    }
    EXPECT_LT(std::abs(sum - std::complex<long double>{y[k].re, y[k].im}), 1e-14L) << kN;
    EXPECT_LT(std::hypot(back[k].re / kN - x[k].re, back[k].im / kN - x[k].im), 1e-15) << kN;
  }
}

template <int... kLengths>
void expect_all_match() {
  (expect_dft_matches_its_definition<kLengths>(), ...);
}

TEST(Dft, MatchesItsDefinition) {
  expect_all_match<2, 3, 4, 5, 7, 8, 9, 12, 14, 15, 16, 18, 25, 32>();
}

}  // namespace
}  // namespace lehmer::arith
