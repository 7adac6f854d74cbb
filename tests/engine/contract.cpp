#include "engine/contract.h"

#include <gtest/gtest.h>

#include <functional>

#include "arith/word_layout.h"
#include "engine/exact_engine.h"

namespace lehmer {
namespace {

constexpr Register kA{0};
constexpr Register kB{1};

}  // namespace

Exponent prime_below(double bound) {
  mpz_class number{bound};
  while (mpz_probab_prime_p(number.get_mpz_t(), 1) == 0) {
    --number;
  }
  return static_cast<Exponent>(number.get_ui());
}

void expect_matches_gmp(Engine& engine) {
  const Exponent p = engine.exponent();
  SCOPED_TRACE(std::to_string(p) + " with " + to_string(engine.transform()) + ", " + engine.plan());
  const auto exact = make_exact_engine(p, 2);
  const auto step = [&](const char* name, const std::function<void(Engine&)>& operation) {
    operation(engine);
    operation(*exact);
    EXPECT_TRUE(engine.get(kA) == exact->get(kA)) << name;
    EXPECT_EQ(engine.res64(kA), exact->res64(kA)) << name;
    for (const std::uint32_t shift : {p / 3, p - std::min(p, 5U)}) {
      EXPECT_EQ(engine.unshifted_res64(kA, shift), low64(reduce(exact->get(kA) << (p - shift), p)))
          << name;
    }
    const Health health = engine.check();
    EXPECT_TRUE(health.good()) << name << ": round-off " << health.round_off;
  };

  gmp_randclass random{gmp_randinit_default};
  random.seed(p);
  const mpz_class a = random.get_z_bits(p);
  const mpz_class b = random.get_z_bits(p);
  step("start", [](Engine&) {});
  step("set", [&](Engine& e) {
    e.set(kA, a);
    e.set(kB, b);
  });
  step("square", [](Engine& e) { e.square(kA, 3); });
  step("multiply", [](Engine& e) { e.multiply(kA, kB); });
  step("multiply by itself", [](Engine& e) { e.multiply(kA, kA); });
  step("add", [](Engine& e) { e.add(kA, kB); });
  step("add to itself", [](Engine& e) { e.add(kA, kA); });
  step("subtract", [](Engine& e) { e.subtract(kA, kB); });
  step("unshifted LL", [](Engine& e) { e.lucas_lehmer(kA, 2, 0); });
  step("shifted LL", [p](Engine& e) { e.lucas_lehmer(kA, 7, p / 3); });
  step("LL in batches", [p](Engine& e) {
    const std::uint64_t count = p < 50000 ? 123 : 2;
    e.lucas_lehmer(kA, count, p / 5);
    e.lucas_lehmer(kA, count, shift_after(p / 5, count, p));
  });
  step("LL at the top bit", [p](Engine& e) { e.lucas_lehmer(kA, 1, p - 1); });
  step("LL that wraps to bit 0", [p](Engine& e) { e.lucas_lehmer(kA, 1, p / 2); });
  step("square after LL", [](Engine& e) { e.square(kA, 1); });
  EXPECT_FALSE(engine.equal(kA, kB));
  step("copy", [](Engine& e) { e.copy(kA, kB); });
  EXPECT_TRUE(engine.equal(kA, kB));
  step("zero", [](Engine& e) { e.subtract(kA, kA); });
  step("minus two", [](Engine& e) { e.lucas_lehmer(kA, 1, 0); });
  step("all ones", [p](Engine& e) { e.set(kA, mersenne(p)); });
  step("minus one", [p](Engine& e) {
    e.set(kA, mersenne(p) - 1);
    e.square(kA, 1);
  });
}

void expect_factoring_matches_gmp(Engine& engine) {
  constexpr Register kC{2};
  const Exponent p = engine.exponent();
  SCOPED_TRACE(std::to_string(p) + " with " + to_string(engine.transform()) + ", " + engine.plan());
  gmp_randclass random{gmp_randinit_default};
  random.seed(p);
  const mpz_class left = random.get_z_bits(p);
  const mpz_class right = random.get_z_bits(p);
  engine.set(kA, left);
  engine.make_factor(kB, kA);
  engine.set(kC, right);
  engine.make_factor(kC, kC);

  mpz_class expected = left;
  const std::vector triples{true, true, false, true, true, true};
  engine.square_and_triple(kA, triples);
  for (const bool triple : triples) {
    expected = reduce(expected * expected * (triple ? 3 : 1), p);
  }
  EXPECT_TRUE(engine.get(kA) == expected) << "square and triple";
  engine.multiply_by_difference(kA, kB, kC);
  engine.multiply_by_difference(kA, kB, kC);
  EXPECT_TRUE(engine.get(kA) == reduce(expected * (left - right) * (left - right), p));
  const Health health = engine.check();
  EXPECT_TRUE(health.good()) << "round-off " << health.round_off;
}

void expect_extreme_input_exact_or_caught(Engine& engine) {
  const arith::WordLayout layout{engine.exponent(), engine.transform().length};
  mpz_class value = mersenne(layout.exponent);
  for (std::uint32_t word = 1; word <= layout.length; ++word) {
    mpz_clrbit(value.get_mpz_t(), static_cast<mp_bitcnt_t>(layout.position(word) - 1));
  }
  engine.set(kA, value);
  engine.square(kA, 1);
  const bool right = engine.get(kA) == reduce(value * value, layout.exponent);
  EXPECT_TRUE(engine.check().too_short() || right) << engine.plan();
}

}  // namespace lehmer
