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

}  // namespace lehmer
