#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "algo/monitor.h"

/// All that P-1 asks of the prime sieve. A range is (`after`, `last`].
namespace lehmer::pm1 {

std::vector<std::uint64_t> primes_between(std::uint64_t after, std::uint64_t last);

/// Visits the primes in order until `visit` returns false.
void for_each_prime(std::uint64_t after, std::uint64_t last,
                    const std::function<bool(std::uint64_t)>& visit);

// The rest take long at the largest bounds, and end with Stopped if a stop is requested.

std::uint64_t count_primes(std::uint64_t after, std::uint64_t last, Monitor& monitor);

/// The prime that is `count` primes past `after`; with a count of 0, `after` itself.
std::uint64_t skip_primes(std::uint64_t after, std::uint64_t count, Monitor& monitor);

/// 2p times the largest power of each prime that does not exceed `b1`.
mpz_class first_stage_exponent(Exponent p, std::uint64_t b1, Monitor& monitor);

}  // namespace lehmer::pm1
