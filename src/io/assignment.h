#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "algo/pm1/bounds.h"
#include "algo/snapshot.h"
#include "engine/mersenne.h"

namespace lehmer {

/// One test that we can run.
struct Assignment {
  TestKind kind = TestKind::kLucasLehmer;
  Exponent exponent = 0;
  /// PRP and P-1: known factors, which leave only the cofactor to work on.
  std::vector<mpz_class> factors{};
  /// Cert: how many.
  std::uint64_t squarings = 0;
  /// PrimeNet's key: 32 hex digits, or empty.
  std::string id{};
  /// What the line asks for besides, that does not change the result and is not done.
  std::vector<std::string> ignored{};
  /// For P-1, and for a test that asks for P-1 first.
  std::optional<pm1::Request> pm1{};

  /// Whether the two ask for the same computation, whatever their keys, and whatever P-1 comes
  /// before a test.
  [[nodiscard]] bool same_work(const Assignment& other) const;
  /// The number of iterations of a test or a Cert.
  [[nodiscard]] std::uint64_t length() const;
};

/// These throw Failure unless the text is a prime below 2^32, or a list of factors of 2^p - 1.
Exponent parse_exponent(std::string_view text);
std::vector<mpz_class> parse_factors(std::string_view list, Exponent p);
/// These throw Failure for a bound that is not a whole number in range, such as 1e6 or 1000000, and
/// for a B2 below B1.
std::uint64_t parse_b1(std::string_view text);
std::uint64_t parse_b2(std::string_view text);
void check_order(Bounds bounds);
mpz_class product(const std::vector<mpz_class>& factors);

/// Reads a worktodo line. Nothing for a comment; throws Failure if we cannot run it.
std::optional<Assignment> parse_assignment(std::string_view line);
/// A test's line, changed only so that it asks for no P-1. Throws as `parse_assignment` does.
std::string without_pm1(std::string_view line);
/// A worktodo line with this meaning.
std::string to_line(const Assignment& assignment);

}  // namespace lehmer
