#include "engine/self_test.h"

namespace lehmer {
namespace {

constexpr Register kFirst{0};
constexpr Register kSecond{1};
constexpr Register kThird{2};
constexpr Register kFourth{3};

struct Sample {
  mpz_class x;
  mpz_class s;
};

/// Puts x + s in the first register and x in the second.
Sample load_sample(Engine& engine) {
  constexpr unsigned kShortBits = 64;
  const Exponent p = engine.exponent();
  gmp_randclass random{gmp_randinit_default};
  random.seed(p);
  Sample sample{random.get_z_bits(p), reduce(random.get_z_bits(kShortBits) | 1, p)};
  engine.set(kFirst, sample.s);
  engine.set(kSecond, sample.x);
  engine.add(kFirst, kSecond);
  return sample;
}

bool first_holds(Engine& engine, const mpz_class& expected) {
  const bool equal = engine.get(kFirst) == reduce(expected, engine.exponent());
  return engine.check().good() && equal;
}

}  // namespace

bool agrees_with_gmp(Engine& engine) {
  const Exponent p = engine.exponent();
  const auto [x, s] = load_sample(engine);
  const std::uint32_t shift = p / 3;
  engine.lucas_lehmer(kFirst, 1, shift);
  engine.square(kSecond, 1);
  engine.subtract(kFirst, kSecond);
  engine.set(kSecond, s);
  engine.multiply(kFirst, kSecond);

  return first_holds(engine, (2 * s * x + s * s - (mpz_class{2} << shift_after(shift, 1, p))) * s);
}

bool factoring_agrees_with_gmp(Engine& engine) {
  const auto [x, s] = load_sample(engine);
  engine.make_factor(kThird, kFirst);
  engine.make_factor(kFourth, kSecond);
  engine.square_and_triple(kFirst, {true});
  engine.square_and_triple(kSecond, {true});
  engine.subtract(kFirst, kSecond);
  engine.multiply_by_difference(kFirst, kThird, kFourth);
  return first_holds(engine, 3 * (2 * s * x + s * s) * s);
}

}  // namespace lehmer
