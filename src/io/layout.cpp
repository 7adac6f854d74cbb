#include "io/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/boinc_slot.h"
#include "io/text.h"

namespace lehmer {

fs::path Layout::worktodo() const { return fmt::format("worktodo-{}.txt", worker); }
fs::path Layout::log() const { return fmt::format("gpuowl-{}.log", worker); }

fs::path Layout::results() const {
  const fs::path name = fmt::format("results-{}.txt", worker);
  return in_slot ? resolve_soft_link(name) : name;
}

fs::path save_folder(const Assignment& work) {
  if (work.kind == TestKind::kPm1) {
    return pm1_folder(work);
  }
  return work.kind == TestKind::kPrp ? std::to_string(work.exponent)
                                     : fmt::format("{}-{}", file_word(work.kind), work.exponent);
}

fs::path pm1_folder(const Assignment& work) {
  const std::uint64_t b1 = work.pm1->bounds.b1;
  return fmt::format("pm1-{}{}", work.exponent, b1 == 0 ? "" : fmt::format("-{}", b1));
}

std::optional<Assignment> work_of_folder(std::string_view name) {
  Assignment work{.kind = TestKind::kPrp};
  std::string_view rest = name;
  if (consume(rest, "ll-")) {
    work.kind = TestKind::kLucasLehmer;
  } else if (consume(rest, "pm1-")) {
    const std::size_t dash = std::min(rest.find('-'), rest.size());
    const auto b1 = parse_number<std::uint64_t>(rest.substr(std::min(dash + 1, rest.size())));
    work = {.kind = TestKind::kPm1, .pm1 = pm1::Request{.bounds = {.b1 = b1.value_or(0)}}};
    rest = rest.substr(0, dash);
  }
  work.exponent = parse_number<Exponent>(rest).value_or(0);
  return work.exponent > 2 && save_folder(work).string() == name ? std::optional{work}
                                                                 : std::nullopt;
}

fs::path residue_folder(Exponent p) { return save_folder({TestKind::kPrp, p}) / "proof"; }
fs::path cert_start_file(Exponent p) { return fmt::format("M{}.cert", p); }
std::string proof_name(Exponent p, int power) { return fmt::format("{}-{}.proof", p, power); }

std::string to_string(TestKind kind) {
  if (kind == TestKind::kCert || kind == TestKind::kPm1) {
    return kind == TestKind::kCert ? "Cert" : "P-1";
  }
  return kind == TestKind::kPrp ? "PRP" : "LL";
}

std::string file_word(TestKind kind) {
  return kind == TestKind::kPm1 ? "pm1" : to_lower(to_string(kind));
}

}  // namespace lehmer
