#include "io/layout.h"

#include <fmt/core.h>

#include "io/boinc_slot.h"
#include "io/text.h"

namespace lehmer {

fs::path Layout::worktodo() const { return fmt::format("worktodo-{}.txt", worker); }
fs::path Layout::log() const { return fmt::format("gpuowl-{}.log", worker); }

fs::path Layout::results() const {
  const fs::path name = fmt::format("results-{}.txt", worker);
  return in_slot ? resolve_soft_link(name) : name;
}

fs::path save_folder(TestKind kind, Exponent p) {
  return kind == TestKind::kPrp ? std::to_string(p)
                                : fmt::format("{}-{}", to_lower(to_string(kind)), p);
}

fs::path residue_folder(Exponent p) { return save_folder(TestKind::kPrp, p) / "proof"; }
fs::path cert_start_file(Exponent p) { return fmt::format("M{}.cert", p); }
std::string proof_name(Exponent p, int power) { return fmt::format("{}-{}.proof", p, power); }

std::string to_string(TestKind kind) {
  if (kind == TestKind::kCert) {
    return "Cert";
  }
  return kind == TestKind::kPrp ? "PRP" : "LL";
}

}  // namespace lehmer
