#include "algo/pm1/primes.h"

#include <algorithm>
#include <primesieve.hpp>

namespace lehmer::pm1 {
namespace {

/// The sieve counts this far in under a second.
constexpr std::uint64_t kCountingStride = 2'000'000'000;

}  // namespace

std::vector<std::uint64_t> primes_between(std::uint64_t after, std::uint64_t last) {
  std::vector<std::uint64_t> primes;
  primesieve::generate_primes(after + 1, last, &primes);
  return primes;
}

void for_each_prime(std::uint64_t after, std::uint64_t last,
                    const std::function<bool(std::uint64_t)>& visit) {
  constexpr std::uint64_t kStride = 1 << 22;
  for (; after < last; after += kStride) {
    if (!std::ranges::all_of(primes_between(after, std::min(after + kStride, last)),
                             std::cref(visit))) {
      return;
    }
  }
}

std::uint64_t count_primes(std::uint64_t after, std::uint64_t last, Monitor& monitor) {
  std::uint64_t count = 0;
  for (; after < last; after += kCountingStride) {
    if (count != 0) {
      monitor.stop_if_requested();
    }
    count += primesieve::count_primes(after + 1, std::min(after + kCountingStride, last));
  }
  return count;
}

std::uint64_t skip_primes(std::uint64_t after, std::uint64_t count, Monitor& monitor) {
  constexpr std::uint64_t kPrimesInStride = kCountingStride / 32;
  for (; count > kPrimesInStride; count -= kPrimesInStride) {
    after = primesieve::nth_prime(kPrimesInStride, after);
    monitor.stop_if_requested();
  }
  return count == 0 ? after : primesieve::nth_prime(static_cast<std::int64_t>(count), after);
}

mpz_class first_stage_exponent(Exponent p, std::uint64_t b1, Monitor& monitor) {
  constexpr std::size_t kLongLimbs = 1 << 16;
  // Only products of like size are multiplied, which keeps the time nearly linear.
  std::vector<mpz_class> parts{2 * mpz_class{p}};
  const auto size = [&](std::size_t from_top) {
    return mpz_size(parts[parts.size() - from_top].get_mpz_t());
  };
  const auto merge = [&] {
    if (size(1) > kLongLimbs) {
      monitor.stop_if_requested();
    }
    parts[parts.size() - 2] *= parts.back();
    parts.pop_back();
  };
  for_each_prime(1, b1, [&](std::uint64_t prime) {
    std::uint64_t power = prime;
    while (power <= b1 / prime) {
      power *= prime;
    }
    parts.push_back(to_mpz(power));
    while (parts.size() > 1 && size(1) >= size(2)) {
      merge();
    }
    return true;
  });
  while (parts.size() > 1) {
    merge();
  }
  return parts.front();
}

}  // namespace lehmer::pm1
