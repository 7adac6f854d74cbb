#pragma once

#include <string>

#include "algo/snapshot.h"
#include "engine/mersenne.h"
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

fs::path save_folder(TestKind kind, Exponent p);
fs::path residue_folder(Exponent p);
fs::path cert_start_file(Exponent p);
std::string proof_name(Exponent p, int power);

/// "LL", "PRP" or "Cert".
std::string to_string(TestKind kind);

}  // namespace lehmer
