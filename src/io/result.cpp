#include "io/result.h"

#include <fmt/core.h>

#include <algorithm>

#include "algo/digest.h"
#include "algo/verdict.h"
#include "io/json.h"
#include "io/system.h"
#include "io/text.h"

namespace lehmer {
namespace {

/// The low `bits` of a value, most significant digit first.
std::string low_hex(const mpz_class& value, std::size_t bits) {
  Bytes bytes = to_bytes(value, bits / 8);
  std::ranges::reverse(bytes);
  return to_hex(bytes);
}

void add_factors(Json& line, const char* key, const std::vector<mpz_class>& factors) {
  Json list = Json::array();
  for (const mpz_class& factor : factors) {
    list.append(factor.get_str());
  }
  if (!factors.empty()) {
    line.add(key, list);
  }
}

void add_pm1_fields(Json& line, const Assignment& work, const Factoring& factoring) {
  line.add("status", factoring.found.factors.empty() ? "NF" : "F")
      .add("exponent", work.exponent)
      .add("worktype", "P-1");
  add_factors(line, "factors", factoring.found.factors);
  line.add("b1", factoring.bounds.b1);
  if (factoring.bounds.b2 > factoring.bounds.b1) {
    line.add("b2", factoring.bounds.b2);
  }
  add_factors(line, "known-factors", work.factors);
}

void add_prp_fields(Json& line, const Result& result) {
  const std::vector<mpz_class>& factors = result.assignment.factors;
  line.add("res2048", low_hex(result.residue, 2048));
  line.add("residue-type", factors.empty() ? 1 : 5);
  add_factors(line, "known-factors", factors);
  if (result.proof) {
    line.add("proof", Json::object()
                          .add("version", 2)
                          .add("power", result.proof->power)
                          .add("hashsize", 64)
                          .add("md5", result.proof->md5));
  }
}

// AutoPrimeNet skips a line unless the name of a program that it knows stands somewhere in it.
Json program() {
  const SystemName system = system_name();
  return Json::object()
      .add("name", "lehmer")
      .add("version", kVersion)
      .add("compatible", "prpll")
      .add("port", system.port)
      .add("os", Json::object()
                     .add("os", system.os)
                     .add("version", system.version)
                     .add("architecture", system.architecture));
}

std::string describe_pm1(Exponent p, const pm1::Found& found) {
  std::vector<std::string> factors;
  for (const mpz_class& factor : found.factors) {
    factors.push_back(factor.get_str());
  }
  if (factors.empty()) {
    return fmt::format("P-1 found no factor of M{}{}.", p,
                       found.whole ? ": the GCD is all that was left, and does not split" : "");
  }
  return fmt::format("M{} has the factor{} {}.", p, factors.size() == 1 ? "" : "s", join(factors));
}

}  // namespace

std::string error_code(const ErrorCounts& errors) {
  const auto field = [](std::uint32_t count, int first_bit, int bits) {
    return std::min(count, (1U << bits) - 1) << first_bit;
  };
  return fmt::format("{:08X}", field(errors.jacobi, 4, 4) | field(errors.round_off, 8, 6) |
                                   field(errors.zeroed, 14, 1) | field(errors.damaged, 15, 1) |
                                   field(errors.gerbicz, 20, 4) | field(errors.repeatable, 24, 6));
}

std::string describe(const Result& result) {
  const Assignment& work = result.assignment;
  if (result.factoring) {
    return describe_pm1(work.exponent, result.factoring->found);
  }
  if (work.kind == TestKind::kCert) {
    return fmt::format("The Cert of M{} is done.", work.exponent);
  }
  const char* const prime = work.kind == TestKind::kPrp ? "a probable prime" : "prime";
  return fmt::format("{}M{} is {}.", work.factors.empty() ? "" : "The cofactor of ", work.exponent,
                     result.prime ? prime : "composite");
}

std::string result_line(const Result& result, const Origin& origin) {
  const Assignment& work = result.assignment;
  Json line = Json::object();
  const TestKind kind = result.factoring ? TestKind::kPm1 : work.kind;
  if (kind == TestKind::kPm1) {
    add_pm1_fields(line, work, *result.factoring);
  } else if (kind == TestKind::kCert) {
    line.add("worktype", "Cert")
        .add("exponent", work.exponent)
        .add("sha3-hash", cert_hash(result.residue, work.exponent))
        .add("squarings", work.squarings);
  } else {
    line.add("status", result.prime ? "P" : "C")
        .add("exponent", work.exponent)
        .add("worktype", kind == TestKind::kPrp ? "PRP-3" : "LL")
        .add("res64", low_hex(result.residue, 64));
  }
  if (kind == TestKind::kPrp) {
    add_prp_fields(line, result);
  }
  if (kind != TestKind::kLucasLehmer) {
    line.add("errors", Json::object().add("gerbicz", result.errors.gerbicz));
  }
  line.add("fft-type", to_string(result.transform.type))
      .add("fft-length", result.transform.length)
      .add("shift-count", result.shift)
      .add("error-code", error_code(result.errors))
      .add("program", program());
  for (const auto& [key, value] :
       {std::pair{"user", origin.user}, {"aid", work.id}, {"uid", origin.uid}}) {
    if (!value.empty()) {
      line.add(key, value);
    }
  }
  return line.add("timestamp", time_now("%Y-%m-%d %H:%M:%S", Zone::kUtc)).text();
}

bool has_pm1_result(std::string_view lines, Exponent p) {
  return lines.find(fmt::format(R"("exponent":{},"worktype":"P-1")", p)) != std::string_view::npos;
}

}  // namespace lehmer
