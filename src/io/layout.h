#pragma once

#include <string>

#include "io/assignment.h"
#include "io/system.h"

namespace lehmer {

/// The names of one worker's files, relative to the working folder. AutoPrimeNet relies on them.
struct Layout {
  int worker = 0;
  /// A folder shared with other instances, or empty.
  fs::path pool{};
  /// The folder is a BOINC slot, where the results file may be a soft link.
  bool in_slot = false;

  [[nodiscard]] fs::path worktodo() const;
  [[nodiscard]] fs::path results() const;
  [[nodiscard]] fs::path log() const;
  [[nodiscard]] fs::path pool_worktodo() const { return pool / "worktodo.txt"; }
  [[nodiscard]] fs::path proofs() const { return pool / "proof"; }
  /// Proofs wait here until they are verified and their result is written.
  [[nodiscard]] fs::path pending_proofs() const { return pool / "proof-tmp"; }
};

/// Rewritten after each save, for a launcher that watches one fixed name.
constexpr const char* kCheckpointFile = "checkpoint.txt";

/// That of the test itself, if P-1 comes before one.
fs::path save_folder(const Assignment& work);
/// Saves hold for one B1 only, so each B1 that is given has a folder of its own.
fs::path pm1_folder(const Assignment& work);
/// The work that a folder of this name is for, as far as the name tells.
std::optional<Assignment> work_of_folder(std::string_view name);
fs::path residue_folder(Exponent p);
fs::path cert_start_file(Exponent p);
std::string proof_name(Exponent p, int power);

/// "LL", "PRP", "Cert" or "P-1".
std::string to_string(TestKind kind);
/// As in the names of files: "ll", "prp", "cert" or "pm1".
std::string file_word(TestKind kind);

}  // namespace lehmer
