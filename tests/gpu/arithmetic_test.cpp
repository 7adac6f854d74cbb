// Traced arithmetic on literals folds on the host, so these tests need no device.
#include <gmpxx.h>
#include <gtest/gtest.h>

#include <random>

#include "arith/dft.h"
#include "engine/gpu/modular.h"

namespace lehmer::gpu {
namespace {

template <int kQ>
arith::Residue<kQ> residue_of(const Modular<kQ>& x) {
  const Modular<kQ> natural = x.natural();
  const Bound value = natural.bits().literal();
  EXPECT_TRUE(value >= natural.lowest() && value <= natural.highest());
  return arith::Residue<kQ>{natural.bits().literal()};
}

/// Anything that a word holds, with the ends of the range and the multiples of M far more likely.
template <int kQ>
Modular<kQ> awkward_value(std::mt19937_64& random) {
  using Number = Modular<kQ>;
  const Bound highest = random() % 2 == 0 ? Number::kReduced : Number::kLargestWord;
  const std::array<Bound, 5> choices{0, highest, highest - random() % 9, Number::kModulus,
                                     random() % (highest + 1)};
  return {static_cast<typename Number::Word>(choices.at(random() % choices.size())), 0, highest};
}

template <int kQ>
void expect_random_expressions_exact() {
  std::mt19937_64 random{kQ};
  for (int trial = 0; trial < 3000; ++trial) {
    Modular<kQ> x = awkward_value<kQ>(random);
    arith::Residue<kQ> expected = residue_of(x);
    for (int step = 0; step < 8; ++step) {
      const Modular<kQ> y = awkward_value<kQ>(random);
      const auto count = static_cast<std::uint32_t>(random() % kQ);
      const std::array results{
          x + y,
          y - x,
          -x,
          x * y,
          dot(x, y, -x, x),
          x.rotated(count, count),
          square_add(arith::Complex{x, y}, arith::Complex{y, x}).re,
          multiply_add(arith::Complex{x, y}, arith::Complex{y, x}, arith::Complex{x, x}).im};
      const std::array exact{expected + residue_of(y),
                             residue_of(y) - expected,
                             -expected,
                             expected * residue_of(y),
                             expected * (residue_of(y) - expected),
                             expected * arith::Residue<kQ>{std::uint64_t{1} << count},
                             expected * expected - residue_of(y) * residue_of(y) + residue_of(y),
                             expected * expected + residue_of(y) * residue_of(y) + expected};
      const std::size_t which = random() % results.size();
      x = results.at(which);
      expected = exact.at(which);
      ASSERT_EQ(residue_of(x), expected) << "operation " << which;
    }
  }
}

TEST(Modular, StaysWithinItsBoundsAndExact) {
  expect_random_expressions_exact<31>();
  expect_random_expressions_exact<61>();
}

TEST(Modular, PreparedProductsAreExactAtTheEndsOfTheirLimbs) {
  using Number = Modular<61>;
  using Exact = Number::Exact;
  std::mt19937_64 random{1};
  // Halves of either sign, as large as they get.
  const auto extreme = [&] {
    const Exact size{(std::uint64_t{1} << 60U) - (1U << 30U) * (1 + random() % 2 * 2) +
                     random() % 3 - 1};
    return random() % 4 == 0 ? Exact{random()} : random() % 2 == 0 ? size : -size;
  };
  for (int trial = 0; trial < 3000; ++trial) {
    const Exact d = extreme();
    const arith::Complex<Exact> constant{extreme() + (trial % 2 == 0 ? d : -d), d};
    std::array<I32, 6> prepared;
    std::ranges::copy(Number::prepare(constant), prepared.begin());
    const Number::Complex a{awkward_value<61>(random), awkward_value<61>(random)};
    const Number::Complex product = Number::times_prepared(a, prepared);
    ASSERT_EQ((arith::Complex{residue_of(product.re), residue_of(product.im)}),
              (arith::Complex{residue_of(a.re), residue_of(a.im)} * constant));
  }
}

TEST(Modular, RefusesBoundsThatFitNoWord) {
  EXPECT_THROW((Modular<61>{0U, -1, Modular<61>::kLargestWord}), kernel::Misuse);
}

template <int kQ, int kN>
void expect_dft_exact() {
  using Field = arith::MersenneField<kQ>;
  using Exact = arith::Complex<arith::Residue<kQ>>;
  std::mt19937_64 random{kN};
  arith::Values<Modular<kQ>, kN> x;
  std::ranges::generate(
      x, [&] { return arith::Complex{awkward_value<kQ>(random), awkward_value<kQ>(random)}; });
  const auto y = arith::dft<Field, Direction::kForward>(x);
  for (std::uint64_t k = 0; k < kN; ++k) {
    Exact sum{};
    for (std::uint64_t j = 0; j < kN; ++j) {
      sum = sum + Exact{residue_of(x[j].re), residue_of(x[j].im)} * Field::root(j * k, kN);
    }
    EXPECT_EQ((Exact{residue_of(y[k].re), residue_of(y[k].im)}), sum) << kN;
    EXPECT_EQ(Field::root(k, kN) == Field::root(0, 1), k == 0) << "the root must be primitive";
  }
}

TEST(Modular, TransformsMatchTheirDefinition) {
  expect_dft_exact<31, 9>();
  expect_dft_exact<31, 7>();
  expect_dft_exact<61, 8>();
  expect_dft_exact<61, 10>();
  expect_dft_exact<61, 11>();
}

Integer from_gmp(const mpz_class& value, std::uint32_t size) {
  std::vector<U32> limbs;
  for (std::uint32_t i = 0; i < size; ++i) {
    const mpz_class limb = value >> (32 * i) & 0xffffffffU;
    limbs.emplace_back(static_cast<std::uint32_t>(limb.get_ui()));
  }
  return Integer{limbs};
}

mpz_class to_gmp(const Integer& value) {
  mpz_class result = static_cast<std::int32_t>(value.limb(value.size() - 1).literal());
  for (std::uint32_t i = value.size() - 1; i-- > 0;) {
    result = (result << 32) + value.limb(i).literal();
  }
  return result;
}

TEST(Integer, SplitsAtEveryWidthAndSurvivesTheLanes) {
  gmp_randclass random{gmp_randinit_default};
  for (std::uint32_t small = 4; small <= 53; ++small) {
    for (std::uint32_t trial = 0; trial < 24; ++trial) {
      const std::uint32_t bits = small + trial % 2;
      const std::uint32_t carry_limbs = 1 + trial % 3;
      const std::uint32_t size = small + 31 * carry_limbs - 1;
      const mpz_class value = random.get_z_bits(size + 1) - (mpz_class{1} << size);
      const auto [digit, carry] = split(from_gmp(value, size / 32 + 1), {bits, small, carry_limbs});
      EXPECT_EQ(to_gmp(digit) + (to_gmp(carry) << bits), value);
      EXPECT_LE(abs(to_gmp(digit)), mpz_class{1} << (bits - 1));
      EXPECT_EQ(to_gmp(Integer::from_lanes(carry.resized(carry_limbs).lanes())), to_gmp(carry));
    }
  }
}

}  // namespace
}  // namespace lehmer::gpu
