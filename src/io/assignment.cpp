#include "io/assignment.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <span>
#include <utility>

#include "algo/verdict.h"
#include "engine/failure.h"
#include "io/text.h"

namespace lehmer {
namespace {

using Fields = std::span<const std::string_view>;

/// Far above any known list of factors; each bit costs a squaring on the host.
constexpr std::size_t kMostFactorCharacters = 5000;

Failure malformed(const std::string& cause) {
  return {Exit::kBadInput, cause, "Correct the line; docs/work-files.md gives the forms."};
}

Failure unsupported(const std::string& cause) {
  return {Exit::kBadInput, cause, "Give the line to another program, such as Prime95."};
}

bool is_decimal(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_id(std::string_view text) {
  return text.size() == 32 &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isxdigit(c) != 0; });
}

std::string_view take(Fields& fields) {
  const std::string_view first = fields.front();
  fields = fields.subspan(1);
  return first;
}

double take_number(Fields& fields, double otherwise) {
  if (fields.empty()) {
    return otherwise;
  }
  const std::string_view text = take(fields);
  const auto number = parse_number<double>(text);
  if (!number || !std::isfinite(*number)) {
    throw malformed(fmt::format("{} is not a number.", quote(text)));
  }
  return *number;
}

void take_prefixes(Fields& fields, Assignment& assignment) {
  if (!fields.empty() && is_id(fields.front())) {
    for (const char digit : take(fields)) {
      assignment.id += static_cast<char>(std::toupper(digit));
    }
  } else if (fields.size() > 1 &&
             (fields[0].empty() || fields[0] == "0" || to_lower(fields[0]) == "n/a")) {
    take(fields);
  }
  if (!fields.empty() && to_lower(fields.front()).starts_with("fft")) {
    take(fields);
    assignment.ignored.emplace_back("Prime95's transform length");
  }
}

/// The number is written as p alone or, with four fields or more, as k,b,n,c.
Exponent take_exponent(Fields& fields) {
  if (fields.empty()) {
    throw malformed("The exponent is missing.");
  }
  if (fields.size() < 4) {
    return parse_exponent(take(fields));
  }
  const double k = take_number(fields, 0);
  const double b = take_number(fields, 0);
  const std::string_view n = take(fields);
  if (take_number(fields, 0) != -1 || k != 1 || b != 2) {
    throw unsupported("Only numbers 2^p-1, written 1,2,p,-1, are supported.");
  }
  return parse_exponent(n);
}

/// Whether the line asks for P-1 factoring first.
bool take_prp_fields(Fields& fields, const Assignment& assignment) {
  take_number(fields, 0);
  const double tests_saved = take_number(fields, 0);
  const double base = take_number(fields, 0);
  const double type = take_number(fields, 0);
  if (base != 0 && base != kPrpBase) {
    throw unsupported(fmt::format("PRP base {} is not supported, only 3.", base));
  }
  if (type != 0 && type != 5 && (type != 1 || !assignment.factors.empty())) {
    throw unsupported(fmt::format(
        "Residue type {} is not supported here, only 1, and 5 with known factors.", type));
  }
  return tests_saved > 0;
}

TestKind parse_keyword(std::string_view text) {
  const std::string keyword = to_lower(text);
  if (keyword == "test" || keyword == "doublecheck") {
    return TestKind::kLucasLehmer;
  }
  if (keyword == "prp" || keyword == "prpdc") {
    return TestKind::kPrp;
  }
  if (keyword == "cert") {
    return TestKind::kCert;
  }
  throw unsupported(fmt::format("The work type {} is not supported.", quote(text)));
}

/// Removes the quoted list at the end of `rest`, and returns what is between the quotes.
std::string_view cut_factor_list(std::string_view& rest) {
  const std::size_t open = rest.find('"');
  if (open == std::string_view::npos) {
    return {};
  }
  const std::string_view list = rest.substr(open + 1);
  rest = trim(rest.substr(0, open));
  if (!list.ends_with('"') || !rest.ends_with(',')) {
    throw malformed("Known factors belong in one quoted list at the end.");
  }
  rest.remove_suffix(1);
  return trim(list.substr(0, list.size() - 1));
}

}  // namespace

bool Assignment::same_work(const Assignment& other) const {
  return kind == other.kind && exponent == other.exponent && factors == other.factors &&
         squarings == other.squarings;
}

std::uint64_t Assignment::length() const {
  if (kind == TestKind::kCert) {
    return squarings;
  }
  return kind == TestKind::kPrp ? exponent : exponent - 2;
}

Exponent parse_exponent(std::string_view text) {
  // GMP counts bits in an unsigned long, which has 32 on Windows, and a square has twice p of them.
  constexpr Exponent kLargest = sizeof(mp_bitcnt_t) > 4 ? 4294967291 : 2147482951;
  const std::string remedy = fmt::format("Give a prime from 2 to {}.", kLargest);
  const auto p = parse_number<Exponent>(text);
  if (!p || *p > kLargest) {
    throw Failure{Exit::kBadInput,
                  fmt::format("The exponent {} is {}.", quote(text),
                              is_decimal(text) ? "too large" : "not a whole number"),
                  remedy};
  }
  if (!is_prime(*p)) {
    throw Failure{Exit::kBadInput,
                  fmt::format("The exponent {0} is not prime, so 2^{0}-1 is not prime.", *p),
                  remedy};
  }
  return *p;
}

std::vector<mpz_class> parse_factors(std::string_view list, Exponent p) {
  const std::string remedy = "Give each known factor once, in decimal, with commas between.";
  if (list.size() > kMostFactorCharacters) {
    throw Failure{Exit::kBadInput,
                  fmt::format("The list of factors is over {} characters.", kMostFactorCharacters),
                  remedy};
  }
  std::vector<mpz_class> factors;
  for (const std::string_view text : split(list, ',')) {
    if (!is_decimal(text) || !is_proper_factor(factors.emplace_back(std::string{text}, 10), p)) {
      throw Failure{Exit::kBadInput,
                    fmt::format("{} is not a proper factor of 2^{}-1.", quote(text), p), remedy};
    }
  }
  if (!is_proper_factor(product(factors), p)) {
    throw Failure{Exit::kBadInput,
                  fmt::format("The factors of 2^{}-1 repeat, or leave no cofactor.", p), remedy};
  }
  return factors;
}

mpz_class product(const std::vector<mpz_class>& factors) {
  mpz_class all = 1;
  for (const mpz_class& factor : factors) {
    all *= factor;
  }
  return all;
}

std::optional<Assignment> parse_assignment(std::string_view line) {
  line = trim(line);
  if (line.empty() || std::isalpha(static_cast<unsigned char>(line.front())) == 0) {
    return std::nullopt;
  }
  bool wants_pm1 = to_lower(line.substr(0, 3)) == "b1=";
  if (wants_pm1) {
    line.remove_prefix(line.find(';') + 1);
  }
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) {
    throw malformed("It has no '='.");
  }
  Assignment assignment{.kind = parse_keyword(trim(line.substr(0, equals)))};
  std::string_view rest = line.substr(equals + 1);
  const std::string_view factor_list = cut_factor_list(rest);
  std::vector<std::string_view> pieces = split(rest, ',');
  while (!pieces.empty() && pieces.back().empty()) {
    pieces.pop_back();
  }
  Fields fields = pieces;
  take_prefixes(fields, assignment);
  assignment.exponent = take_exponent(fields);

  if (assignment.kind == TestKind::kPrp) {
    if (!factor_list.empty()) {
      assignment.factors = parse_factors(factor_list, assignment.exponent);
    }
    wants_pm1 = take_prp_fields(fields, assignment) || wants_pm1;
  } else if (!factor_list.empty()) {
    throw malformed("Only a PRP line may have known factors.");
  } else if (assignment.kind == TestKind::kLucasLehmer) {
    take_number(fields, 0);
    wants_pm1 = take_number(fields, 1) == 0 || wants_pm1;
  } else {
    assignment.squarings =
        fields.empty() ? 0 : parse_number<std::uint32_t>(take(fields)).value_or(0);
    if (assignment.squarings == 0) {
      throw malformed("A Cert needs a count of squarings, from 1 to 4294967295.");
    }
  }
  if (!fields.empty()) {
    throw malformed("It has too many fields.");
  }
  if (wants_pm1) {
    assignment.ignored.emplace_back("P-1 factoring before the test");
  }
  return assignment;
}

std::string to_line(const Assignment& assignment) {
  const std::string id = assignment.id.empty() ? "" : assignment.id + ",";
  if (assignment.kind == TestKind::kLucasLehmer) {
    return fmt::format("Test={}{}", id, assignment.exponent);
  }
  if (assignment.kind == TestKind::kCert) {
    return fmt::format("Cert={}1,2,{},-1,{}", id, assignment.exponent, assignment.squarings);
  }
  std::string line = fmt::format("PRP={}1,2,{},-1", id, assignment.exponent);
  const char* separator = ",\"";
  for (const mpz_class& factor : assignment.factors) {
    line += std::exchange(separator, ",") + factor.get_str();
  }
  return assignment.factors.empty() ? line : line + '"';
}

}  // namespace lehmer
