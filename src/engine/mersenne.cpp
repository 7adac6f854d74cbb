#include "engine/mersenne.h"

#include <cstddef>

namespace lehmer {

mpz_class mersenne(Exponent p) { return (mpz_class{1} << p) - 1; }

mpz_class reduce(mpz_class value, Exponent p) {
  mpz_class high;
  while (value < 0 || mpz_sizeinbase(value.get_mpz_t(), 2) > p) {
    mpz_fdiv_q_2exp(high.get_mpz_t(), value.get_mpz_t(), p);
    mpz_fdiv_r_2exp(value.get_mpz_t(), value.get_mpz_t(), p);
    value += high;
  }
  if (mpz_scan0(value.get_mpz_t(), 0) == p) {
    value = 0;
  }
  return value;
}

std::uint64_t low64(const mpz_class& value) {
  static_assert(GMP_NUMB_BITS == 64);
  return mpz_getlimbn(value.get_mpz_t(), 0);
}

mpz_class to_mpz(std::uint64_t value) {
  mpz_class number;
  mpz_import(number.get_mpz_t(), 1, 1, sizeof value, 0, 0, &value);
  return number;
}

}  // namespace lehmer
