#pragma once

#include <gmpxx.h>

#include <cstdint>

namespace lehmer {

/// The p of 2^p - 1.
using Exponent = std::uint32_t;

/// 2^p - 1.
mpz_class mersenne(Exponent p);

/// `value` modulo 2^p - 1, in [0, 2^p - 1). It may be negative.
mpz_class reduce(mpz_class value, Exponent p);

/// The low 64 bits of a value that is not negative.
std::uint64_t low64(const mpz_class& value);

/// GMP's own conversions take a long, which has 32 bits on Windows.
mpz_class to_mpz(std::uint64_t value);

/// The number of bits in a positive value.
inline std::uint64_t bit_length(const mpz_class& value) {
  return mpz_sizeinbase(value.get_mpz_t(), 2);
}

}  // namespace lehmer
