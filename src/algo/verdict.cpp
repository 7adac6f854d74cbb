#include "algo/verdict.h"

#include <algorithm>

#include "algo/digest.h"

namespace lehmer {

// GMP's test is exact below 2^64.
bool is_prime(Exponent p) { return mpz_probab_prime_p(mpz_class{p}.get_mpz_t(), 25) != 0; }

bool is_proper_factor(const mpz_class& factor, Exponent p) {
  if (factor <= 1 || mpz_sizeinbase(factor.get_mpz_t(), 2) >= p) {
    return false;
  }
  mpz_class power = 2;
  mpz_powm_ui(power.get_mpz_t(), power.get_mpz_t(), p, factor.get_mpz_t());
  return power == 1;
}

mpz_class fermat_residue(mpz_class last, Exponent p) {
  const mpz_class modulus = mersenne(p);
  while (mpz_divisible_ui_p(last.get_mpz_t(), kPrpBase * kPrpBase) == 0) {
    last += modulus;
  }
  return last / (kPrpBase * kPrpBase);
}

// If C = N / F is prime, 3^(N-1) = 3^(F-1) modulo C. Times F, that is a congruence modulo N.
bool is_probable_prime(const mpz_class& residue, const mpz_class& factor, Exponent p,
                       Monitor& monitor) {
  const mpz_class exponent = factor - 1;
  mpz_class power = 1;
  for (auto bit = mpz_sizeinbase(exponent.get_mpz_t(), 2); bit-- != 0;) {
    power *= power;
    if (mpz_tstbit(exponent.get_mpz_t(), static_cast<mp_bitcnt_t>(bit)) != 0) {
      power *= kPrpBase;
    }
    power = reduce(std::move(power), p);
    if (bit != 0) {
      monitor.stop_if_requested();
    }
  }
  return reduce((residue - power) * factor, p) == 0;
}

std::string cert_hash(const mpz_class& last, Exponent p) {
  Bytes digest = Sha3{}.add(to_bytes(last, residue_bytes(p))).finish();
  std::ranges::reverse(digest);
  return to_hex(digest);
}

}  // namespace lehmer
