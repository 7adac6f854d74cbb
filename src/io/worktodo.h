#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "algo/monitor.h"
#include "io/assignment.h"
#include "io/system.h"

namespace lehmer {

/// A line of a work file that is not a comment.
struct WorkLine {
  std::string text;
  /// If there is none, `refusal` says why.
  std::optional<Assignment> assignment{};
  std::string refusal{};
};

std::vector<WorkLine> parse_work(std::string_view text);

/// A work file that others may change at any time. Every use takes the lock and reads it afresh,
/// and lines that are not ours to change stay byte for byte.
class Worktodo {
 public:
  using Choice = std::function<const WorkLine*(const std::vector<WorkLine>&)>;

  Worktodo(fs::path path, Monitor& monitor) : path_{std::move(path)}, monitor_{monitor} {}

  [[nodiscard]] std::vector<WorkLine> read() const;
  /// The key that the assignment's line has now; AutoPrimeNet may have added one.
  [[nodiscard]] std::string current_id(const Assignment& assignment) const;
  /// Removes the line with this work and key. Does nothing if there is none.
  void remove(const Assignment& assignment) const;
  /// Has a test's line ask for no P-1. Does nothing if there is none.
  void mark_pm1_done(const Assignment& assignment) const;
  /// Moves the chosen line to the end of another file. False if none is chosen.
  [[nodiscard]] bool give_to(const Worktodo& other, const Choice& choose) const;

 private:
  /// Puts `change` of the assignment's line, with its ending, in its place.
  void change_while_locked(const Assignment& assignment,
                           const std::function<std::string(std::string_view)>& change) const;

  fs::path path_;
  Monitor& monitor_;
};

}  // namespace lehmer
