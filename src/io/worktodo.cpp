#include "io/worktodo.h"

#include "io/file.h"
#include "io/lck_file.h"
#include "io/text.h"

namespace lehmer {
namespace {

using Purpose = LckFile::Purpose;

std::optional<WorkLine> parse_line(std::string_view line) {
  WorkLine parsed{.text = std::string{trim(line)}};
  try {
    parsed.assignment = parse_assignment(line);
    if (!parsed.assignment) {
      return std::nullopt;
    }
  } catch (const Failure& failure) {
    parsed.refusal = failure.what();
  }
  return parsed;
}

struct Match {
  std::string_view line;
  std::string id;
};

/// The line with the same work and key or else, as keys get added and changed, the same work.
std::optional<Match> find_line(std::string_view text, const Assignment& wanted) {
  std::optional<Match> near;
  for (const std::string_view line : split_lines(text)) {
    const auto parsed = parse_line(line);
    if (!parsed || !parsed->assignment || !parsed->assignment->same_work(wanted)) {
      continue;
    }
    const std::string& id = parsed->assignment->id;
    if (id == wanted.id) {
      return Match{line, id};
    }
    if (!near) {
      near = Match{line, id};
    }
  }
  return near;
}

std::string nothing(std::string_view /*line*/) { return ""; }

}  // namespace

std::vector<WorkLine> parse_work(std::string_view text) {
  std::vector<WorkLine> lines;
  for (const std::string_view line : split_lines(text)) {
    if (auto parsed = parse_line(line)) {
      lines.push_back(std::move(*parsed));
    }
  }
  return lines;
}

std::vector<WorkLine> Worktodo::read() const {
  std::optional<LckFile> lock;
  try {
    lock.emplace(path_, Purpose::kRead, monitor_);
  } catch (const Failure& failure) {
    monitor_.notice(std::string{"Warning: reading the work file unlocked. "} + failure.what());
  }
  return parse_work(read_text(path_));
}

std::string Worktodo::current_id(const Assignment& assignment) const {
  const std::string text = read_text(path_);
  const auto match = find_line(text, assignment);
  return match ? match->id : assignment.id;
}

void Worktodo::remove(const Assignment& assignment) const {
  const LckFile lock{path_, Purpose::kChange, monitor_};
  change_while_locked(assignment, nothing);
}

void Worktodo::mark_pm1_done(const Assignment& assignment) const {
  const LckFile lock{path_, Purpose::kChange, monitor_};
  change_while_locked(assignment, without_pm1);
}

bool Worktodo::give_to(const Worktodo& other, const Choice& choose) const {
  const LckFile lock{path_, Purpose::kChange, monitor_};
  const std::vector<WorkLine> lines = parse_work(read_text(path_));
  const WorkLine* const chosen = choose(lines);
  if (chosen == nullptr) {
    return false;
  }
  const LckFile other_lock{other.path_, Purpose::kChange, monitor_};
  std::string text = read_text(other.path_);
  text += text.empty() || text.ends_with('\n') ? "" : "\n";
  replace_file(other.path_, text + chosen->text + "\n");
  change_while_locked(*chosen->assignment, nothing);
  return true;
}

void Worktodo::change_while_locked(
    const Assignment& assignment,
    const std::function<std::string(std::string_view)>& change) const {
  std::string text = read_text(path_);
  const auto match = find_line(text, assignment);
  if (match && (match->id == assignment.id || assignment.id.empty())) {
    text.replace(match->line.data() - text.data(), match->line.size(), change(match->line));
    replace_file(path_, text);
  }
}

}  // namespace lehmer
