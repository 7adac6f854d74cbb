#include "engine/self_test.h"

namespace lehmer {

bool agrees_with_gmp(Engine& engine) {
  constexpr Register kFirst{0};
  constexpr Register kSecond{1};
  constexpr unsigned kShortBits = 64;
  const Exponent p = engine.exponent();
  gmp_randclass random{gmp_randinit_default};
  random.seed(p);
  const mpz_class x = random.get_z_bits(p);
  const mpz_class s = reduce(random.get_z_bits(kShortBits) | 1, p);
  const std::uint32_t shift = p / 3;

  engine.set(kFirst, s);
  engine.set(kSecond, x);
  engine.add(kFirst, kSecond);
  engine.lucas_lehmer(kFirst, 1, shift);
  engine.square(kSecond, 1);
  engine.subtract(kFirst, kSecond);
  engine.set(kSecond, s);
  engine.multiply(kFirst, kSecond);

  const mpz_class expected = (2 * s * x + s * s - (mpz_class{2} << shift_after(shift, 1, p))) * s;
  const bool equal = engine.get(kFirst) == reduce(expected, p);
  return engine.check().good() && equal;
}

}  // namespace lehmer
