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
/// What programs write for a depth of trial factoring that they were not told.
constexpr double kUnknownDepth = 99;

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

void take_prp_variant(Fields& fields, const Assignment& assignment) {
  const double base = take_number(fields, 0);
  const double type = take_number(fields, 0);
  if (base != 0 && base != kPrpBase) {
    throw unsupported(fmt::format("PRP base {} is not supported, only 3.", base));
  }
  if (type != 0 && type != 5 && (type != 1 || !assignment.factors.empty())) {
    throw unsupported(fmt::format(
        "Residue type {} is not supported here, only 1, and 5 with known factors.", type));
  }
}

TestKind parse_keyword(std::string_view text) {
  const std::string keyword = to_lower(text);
  if (keyword == "pminus1" || keyword == "pfactor") {
    return TestKind::kPm1;
  }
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

std::uint64_t parse_bound(const char* name, std::string_view text, std::uint64_t most) {
  const double bound = parse_number<double>(text).value_or(0);
  if (!(bound >= pm1::kLeastB1 && bound <= static_cast<double>(most)) ||
      bound != std::floor(bound)) {
    throw Failure{Exit::kBadInput, fmt::format("{} cannot be {}.", name, quote(text)),
                  fmt::format("Give a whole number from {} to {}.", pm1::kLeastB1, most)};
  }
  return static_cast<std::uint64_t>(bound);
}

/// Removes "B1=n,B2=n;", where either may be missing. A bound of 0 is none.
Bounds cut_bounds_prefix(std::string_view& line) {
  Bounds bounds;
  if (const std::string start = to_lower(line.substr(0, 3)); start != "b1=" && start != "b2=") {
    return bounds;
  }
  const std::size_t end = line.find(';');
  if (end == std::string_view::npos) {
    throw malformed("Its bounds have no ';' after them.");
  }
  for (const std::string_view text : split(line.substr(0, end), ',')) {
    const std::string name = to_lower(text.substr(0, 3));
    if (name != "b1=" && name != "b2=") {
      throw malformed(fmt::format("{} is not a bound.", quote(text)));
    }
    if (const std::string_view value = trim(text.substr(3)); value != "0") {
      name == "b1=" ? bounds.b1 = parse_b1(value) : bounds.b2 = parse_b2(value);
    }
  }
  line = trim(line.substr(end + 1));
  return bounds;
}

void take_factored_bits(Fields& fields, pm1::Request& request) {
  if (const double bits = take_number(fields, kUnknownDepth); bits != kUnknownDepth) {
    request.factored_bits = bits;
  }
}

void take_pminus1_fields(Fields& fields, pm1::Request& request, Assignment& assignment) {
  if (fields.size() < 2) {
    throw malformed("Pminus1 needs B1 and B2.");
  }
  request.bounds.b1 = parse_b1(take(fields));
  const std::string_view b2 = take(fields);
  request.bounds.b2 = b2 == "0" ? 0 : parse_b2(b2);
  take_factored_bits(fields, request);
  if (take_number(fields, 0) > static_cast<double>(request.bounds.b1)) {
    assignment.ignored.emplace_back("a later start for stage 2");
  }
}

/// The depth and the tests saved only guide the choice of bounds, so they never cost a line its
/// test.
pm1::Request checked(pm1::Request request, bool before_test) {
  constexpr double kMostTestsSaved = 1000;
  check_order(request.bounds);
  if (request.factored_bits.value_or(0) < 0) {
    if (!before_test) {
      throw malformed("Its depth of trial factoring is negative.");
    }
    request.factored_bits.reset();
  }
  request.tests_saved = std::min(request.tests_saved, kMostTestsSaved);
  return request;
}

/// An assignment, and the parts of its line that ask for P-1 before a test.
struct Parsed {
  Assignment assignment;
  std::string_view bounds_prefix{};
  std::string_view asking_field{};
};

/// Reads what follows the number, in a line that is not a Cert.
void take_work_fields(Fields& fields, const std::string& keyword, bool short_form,
                      pm1::Request request, Parsed& parsed) {
  Assignment& assignment = parsed.assignment;
  if (keyword == "pminus1") {
    take_pminus1_fields(fields, request, assignment);
  } else {
    take_factored_bits(fields, request);
    const std::string_view field = fields.empty() ? "" : fields.front();
    double saved = 0;
    if (assignment.kind == TestKind::kLucasLehmer) {
      saved = take_number(fields, 1) != 0 ? 0 : keyword == "test" ? 2 : 1;
    } else if (assignment.kind == TestKind::kPm1 && short_form) {  // It ends with "is a check".
      saved = take_number(fields, 1) != 0 ? 1 : 2;
    } else {
      saved = take_number(fields, 0);
    }
    if (saved > 0) {
      request.tests_saved = saved;
      parsed.asking_field = field;
    }
  }
  if (assignment.kind == TestKind::kPrp) {
    take_prp_variant(fields, assignment);
  }
  if (assignment.kind == TestKind::kPm1 || !parsed.asking_field.empty() ||
      request.bounds != Bounds{}) {
    assignment.pm1 = checked(request, assignment.kind != TestKind::kPm1);
  }
}

/// `line` is trimmed, and no comment.
Parsed parse(std::string_view line) {
  const std::string_view whole = line;
  const Bounds bounds = cut_bounds_prefix(line);
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) {
    throw malformed("It has no '='.");
  }
  const std::string_view keyword = trim(line.substr(0, equals));
  Parsed parsed{.assignment = {.kind = parse_keyword(keyword)},
                .bounds_prefix = whole.substr(0, whole.size() - line.size())};
  Assignment& assignment = parsed.assignment;
  std::string_view rest = line.substr(equals + 1);
  const std::string_view factor_list = cut_factor_list(rest);
  std::vector<std::string_view> pieces = split(rest, ',');
  while (!pieces.empty() && pieces.back().empty()) {
    pieces.pop_back();
  }
  Fields fields = pieces;
  take_prefixes(fields, assignment);
  const bool short_form = fields.size() < 4;
  assignment.exponent = take_exponent(fields);

  if (!factor_list.empty()) {
    if (assignment.kind != TestKind::kPrp && assignment.kind != TestKind::kPm1) {
      throw malformed("Only a PRP or P-1 line may have known factors.");
    }
    assignment.factors = parse_factors(factor_list, assignment.exponent);
  }
  if (assignment.kind == TestKind::kCert) {
    assignment.squarings =
        fields.empty() ? 0 : parse_number<std::uint32_t>(take(fields)).value_or(0);
    if (assignment.squarings == 0) {
      throw malformed("A Cert needs a count of squarings, from 1 to 4294967295.");
    }
  } else {
    take_work_fields(fields, to_lower(keyword), short_form, {.bounds = bounds}, parsed);
  }
  if (!fields.empty()) {
    throw malformed("It has too many fields.");
  }
  return parsed;
}

}  // namespace

bool Assignment::same_work(const Assignment& other) const {
  return kind == other.kind && exponent == other.exponent && factors == other.factors &&
         squarings == other.squarings &&
         (kind != TestKind::kPm1 || pm1->bounds == other.pm1->bounds);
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

std::uint64_t parse_b1(std::string_view text) { return parse_bound("B1", text, pm1::kMostB1); }
std::uint64_t parse_b2(std::string_view text) { return parse_bound("B2", text, pm1::kMostB2); }

void check_order(Bounds bounds) {
  if (bounds.b2 != 0 && bounds.b2 < bounds.b1) {
    throw Failure{Exit::kBadInput, fmt::format("B2={} is below B1={}.", bounds.b2, bounds.b1),
                  "Give a larger B2, or the same as B1 for stage 1 alone."};
  }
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
  return parse(line).assignment;
}

std::string without_pm1(std::string_view line) {
  const auto [assignment, prefix, field] = parse(trim(line));
  std::string text{line};
  if (!field.empty()) {
    text.replace(field.data() - line.data(), field.size(),
                 assignment.kind == TestKind::kLucasLehmer ? "1" : "0");
  }
  return text.erase(prefix.data() - line.data(), prefix.size());
}

std::string to_line(const Assignment& assignment) {
  const std::string id = assignment.id.empty() ? "" : assignment.id + ",";
  if (assignment.kind == TestKind::kCert) {
    return fmt::format("Cert={}1,2,{},-1,{}", id, assignment.exponent, assignment.squarings);
  }
  const bool is_ll = assignment.kind == TestKind::kLucasLehmer;
  std::string line =
      is_ll ? fmt::format("Test={}{}", id, assignment.exponent)
            : fmt::format("{}={}1,2,{},-1", assignment.kind == TestKind::kPrp ? "PRP" : "Pfactor",
                          id, assignment.exponent);
  if (const auto& request = assignment.pm1) {
    const auto [b1, b2] = request->bounds;
    line = fmt::format("{}{},{},{}", b1 == 0 && b2 == 0 ? "" : fmt::format("B1={},B2={};", b1, b2),
                       line, request->factored_bits.value_or(kUnknownDepth),
                       is_ll ? 0 : request->tests_saved);
  }
  const char* separator = ",\"";
  for (const mpz_class& factor : assignment.factors) {
    line += std::exchange(separator, ",") + factor.get_str();
  }
  return assignment.factors.empty() ? line : line + '"';
}

}  // namespace lehmer
