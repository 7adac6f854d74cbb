#pragma once

#include <cstdint>
#include <string>

#include "algo/monitor.h"

namespace lehmer {

constexpr unsigned kPrpBase = 3;

bool is_prime(Exponent p);

/// Whether `factor` divides 2^p - 1 and leaves a cofactor above 1.
bool is_proper_factor(const mpz_class& factor, Exponent p);

/// GIMPS's residue 3^(N-1) modulo N = 2^p - 1, from the chain's last value 3^(N+1). p is odd.
mpz_class fermat_residue(mpz_class last, Exponent p);

/// Whether N / `factor` is a probable prime, given the Fermat residue of N. `factor` may be 1.
bool is_probable_prime(const mpz_class& residue, const mpz_class& factor, Exponent p,
                       Monitor& monitor);

/// What PrimeNet expects for a Cert's last value.
std::string cert_hash(const mpz_class& last, Exponent p);

}  // namespace lehmer
