#pragma once

#include <optional>
#include <string>

#include "algo/pm1/factor_search.h"
#include "engine/transform.h"
#include "io/assignment.h"

namespace lehmer {

extern const char* const kVersion;

struct ProofSummary {
  int power = 0;
  std::string md5;
};

struct Factoring {
  Bounds bounds;
  pm1::Found found;
};

/// A finished, checked test or P-1.
struct Result {
  Assignment assignment;
  /// LL: u_(p-2). PRP: the Fermat residue. Cert: the last value.
  mpz_class residue{};
  bool prime = false;
  std::uint32_t shift = 0;
  ErrorCounts errors{};
  Transform transform{};
  std::optional<ProofSummary> proof{};
  /// This is the result of the assignment's P-1, and has no residue.
  std::optional<Factoring> factoring{};
};

/// Who ran it. Empty names are left out of a result line.
struct Origin {
  std::string user;
  std::string uid;
};

/// Prime95's eight hex digits of saturating counters.
std::string error_code(const ErrorCounts& errors);

/// What it means, in a sentence.
std::string describe(const Result& result);

/// One line of JSON for PrimeNet, without its ending.
std::string result_line(const Result& result, const Origin& origin);

/// Whether such lines hold a result of P-1 for this exponent.
bool has_pm1_result(std::string_view lines, Exponent p);

}  // namespace lehmer
