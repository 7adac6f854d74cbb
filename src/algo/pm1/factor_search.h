#pragma once

#include <chrono>
#include <vector>

#include "algo/errand.h"
#include "algo/snapshot.h"
#include "engine/mersenne.h"

namespace lehmer::pm1 {

struct Found {
  /// Ascending, and each checked to divide 2^p - 1. All are prime, unless P-1 cannot part them.
  std::vector<mpz_class> factors{};
  /// The GCD was all that the known factors leave.
  bool whole = false;
};

/// The factors that `value` shares with 2^p - 1, apart from `known`, the product of those known.
///
/// A GCD of several factors, or of the whole number, is small. To back up, P-1 is run again modulo
/// it, with a GCD after each prime.
Found find_factors(Exponent p, const mpz_class& value, const mpz_class& known, Bounds bounds);

/// The same on a thread of its own.
class FactorSearch {
 public:
  FactorSearch(Exponent p, const mpz_class& value, const mpz_class& known, Bounds bounds);

  [[nodiscard]] bool ready_within(std::chrono::milliseconds time) const {
    return errand_.ready_within(time);
  }
  /// Waits for the answer.
  [[nodiscard]] const Found& found() const { return errand_.answer(); }

 private:
  Errand<Found> errand_;
};

}  // namespace lehmer::pm1
