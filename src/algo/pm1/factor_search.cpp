#include "algo/pm1/factor_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "algo/pm1/primes.h"
#include "algo/verdict.h"
#include "engine/failure.h"

namespace lehmer::pm1 {
namespace {

mpz_class power_mod(const mpz_class& base, std::uint64_t exponent, const mpz_class& modulus) {
  mpz_class power;
  mpz_powm(power.get_mpz_t(), base.get_mpz_t(), to_mpz(exponent).get_mpz_t(), modulus.get_mpz_t());
  return power;
}

/// The prime with which P-1 first met a divisor.
struct Hit {
  std::uint64_t prime;
  mpz_class divisor;
};

std::optional<Hit> first_hit(mpz_class x, const mpz_class& n, Exponent p, Bounds bounds) {
  std::optional<Hit> hit;
  const auto misses = [&](const mpz_class& power, std::uint64_t prime) {
    if (mpz_class divisor = gcd(power - 1, n); divisor != 1) {
      hit = {prime, std::move(divisor)};
    }
    return !hit;
  };
  const auto raise = [&](std::uint64_t prime) { return misses(x = power_mod(x, prime, n), prime); };
  if (misses(x, 1) && raise(2) && raise(p)) {
    for_each_prime(1, bounds.b1, [&](std::uint64_t prime) {
      for (std::uint64_t rest = bounds.b1; rest >= prime && raise(prime);) {
        rest /= prime;
      }
      return !hit;
    });
  }
  if (!hit) {
    mpz_class power = 1;
    std::uint64_t before = 0;
    for_each_prime(bounds.b1, bounds.b2, [&](std::uint64_t prime) {
      power = power * power_mod(x, prime - before, n) % n;
      before = prime;
      return misses(power, prime);
    });
  }
  return hit;
}

std::optional<mpz_class> proper_divisor(const mpz_class& n, Exponent p, Bounds bounds) {
  // Factors that appear with the same prime are parted by taking that prime first. Those in which
  // a base has the very same order need another base.
  for (mpz_class base : {3, 5, 7, 11, 13, 17, 19, 23}) {
    for (std::uint64_t prime = 0; prime != 1; base = power_mod(base, prime, n)) {
      const auto hit = first_hit(base, n, p, bounds);
      if (!hit) {
        return std::nullopt;
      }
      if (hit->divisor != n) {
        return hit->divisor;
      }
      prime = hit->prime;
    }
  }
  return std::nullopt;
}

void split(const mpz_class& n, Exponent p, Bounds bounds, std::vector<mpz_class>& parts) {
  const bool prime = mpz_probab_prime_p(n.get_mpz_t(), 25) != 0;
  if (const auto divisor = prime ? std::nullopt : proper_divisor(n, p, bounds)) {
    split(*divisor, p, bounds, parts);
    split(n / *divisor, p, bounds, parts);
  } else {
    parts.push_back(n);
  }
}

}  // namespace

Found find_factors(Exponent p, const mpz_class& value, const mpz_class& known, Bounds bounds) {
  const mpz_class rest = mersenne(p) / known;
  const mpz_class common = gcd(value, rest);
  Found found{.whole = common == rest};
  if (common != 1) {
    split(common, p, bounds, found.factors);
  }
  std::erase(found.factors, rest);
  std::ranges::sort(found.factors);
  if (!std::ranges::all_of(found.factors, [&](const auto& f) { return is_proper_factor(f, p); })) {
    throw Failure{Exit::kCheckFailed, fmt::format("The GCD gave a non-factor of 2^{}-1.", p),
                  "Saved work is intact: test this machine's memory, and start again."};
  }
  return found;
}

FactorSearch::FactorSearch(Exponent p, const mpz_class& value, const mpz_class& known,
                           Bounds bounds)
    : errand_{std::packaged_task<Found()>{[=] { return find_factors(p, value, known, bounds); }}} {}

}  // namespace lehmer::pm1
