#pragma once

#include <optional>
#include <string>

#include "algo/monitor.h"
#include "io/assignment.h"
#include "io/layout.h"

namespace lehmer {

/// The last two are P-1's. With no factor, a test that asked for it is still to be done.
enum class Finding { kComposite, kPrime, kFactor, kNoFactor };

/// All that remains to be done once a test has its result.
struct Ending {
  Assignment assignment;
  std::string result_line;
  /// A verified proof among the pending ones, or empty.
  std::string proof_name{};
  Finding finding = Finding::kComposite;
};

/// What the user wants left on disk after a test.
struct Keep {
  bool saves = false;
  bool residues = false;
};

/// Ends tests so that, wherever the process is killed, a restart leaves exactly one result. The
/// ending is recorded first, and each of its steps may be repeated.
class EndingJournal {
 public:
  /// For the tests of a worker's work file.
  EndingJournal(Layout layout, Keep keep, Monitor& monitor);
  /// For one test that was named on the command line.
  EndingJournal(Layout layout, Keep keep, Monitor& monitor, const Assignment& only);

  /// Appends the result, releases the proof, and removes the saves, and the assignment or its
  /// request for P-1.
  void end(const Ending& ending) const;
  /// Completes and returns the ending that an earlier process left unfinished, if any.
  std::optional<Ending> resume() const;

 private:
  void carry_out(const Ending& ending, bool again) const;
  void append_result(const std::string& line, bool again) const;
  void clean_up(const Ending& ending) const;

  Layout layout_;
  Keep keep_;
  Monitor& monitor_;
  fs::path path_;
  bool from_worktodo_ = true;
};

}  // namespace lehmer
