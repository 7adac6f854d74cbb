#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "algo/snapshot.h"
#include "engine/mersenne.h"

namespace lehmer {

/// One test that we can run.
struct Assignment {
  TestKind kind = TestKind::kLucasLehmer;
  Exponent exponent = 0;
  /// PRP: known factors, which make it a test of the cofactor.
  std::vector<mpz_class> factors{};
  /// Cert: how many.
  std::uint64_t squarings = 0;
  /// PrimeNet's key: 32 hex digits, or empty.
  std::string id{};
  /// What the line asks for besides, that does not change the result and is not done.
  std::vector<std::string> ignored{};

  /// Whether the two ask for the same computation, whatever their keys.
  [[nodiscard]] bool same_work(const Assignment& other) const;
  /// The number of iterations.
  [[nodiscard]] std::uint64_t length() const;
};

/// These throw Failure unless the text is a prime below 2^32, or a list of factors of 2^p - 1.
Exponent parse_exponent(std::string_view text);
std::vector<mpz_class> parse_factors(std::string_view list, Exponent p);
mpz_class product(const std::vector<mpz_class>& factors);

/// Reads a worktodo line. Nothing for a comment; throws Failure if we cannot run it.
std::optional<Assignment> parse_assignment(std::string_view line);
/// A worktodo line with this meaning.
std::string to_line(const Assignment& assignment);

}  // namespace lehmer
