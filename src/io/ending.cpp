#include "io/ending.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/lck_file.h"
#include "io/residue_folder.h"
#include "io/save_folder.h"
#include "io/text.h"
#include "io/worktodo.h"

namespace lehmer {
namespace {

/// Version 1 is the same without P-1.
constexpr std::array<std::string_view, 2> kOpenings{"lehmer ending 1", "lehmer ending 2"};
/// In the order of Finding.
constexpr std::array<std::string_view, 4> kFindings{"composite", "prime", "factor", "no factor"};
/// A result that was just appended lies this close to the end of its file.
constexpr std::uint64_t kRecentBytes = 16 << 20;

std::string recent_text(const fs::path& path) {
  const std::uint64_t size = size_of(path).value_or(0);
  return size == 0 ? "" : read_part(path, size - std::min(size, kRecentBytes), kRecentBytes);
}

bool test_remains(const Ending& ending) {
  return ending.finding == Finding::kNoFactor && ending.assignment.kind != TestKind::kPm1;
}

}  // namespace

EndingJournal::EndingJournal(Layout layout, Keep keep, Monitor& monitor)
    : layout_{std::move(layout)},
      keep_{keep},
      monitor_{monitor},
      path_{fmt::format("ending-{}.txt", layout_.worker)} {}

EndingJournal::EndingJournal(Layout layout, Keep keep, Monitor& monitor, const Assignment& only)
    : EndingJournal{std::move(layout), keep, monitor} {
  path_ = only.kind == TestKind::kPm1
              ? fmt::format("ending-{}.txt", pm1_folder(only).string())
              : fmt::format("ending-{}-{}.txt", file_word(only.kind), only.exponent);
  from_worktodo_ = false;
}

void EndingJournal::end(const Ending& ending) const {
  replace_file(path_, fmt::format("{}\n{}\n{}\n{}\n{}\n", kOpenings.back(),
                                  to_line(ending.assignment), ending.result_line, ending.proof_name,
                                  kFindings[static_cast<std::size_t>(ending.finding)]));
  carry_out(ending, false);
}

std::optional<Ending> EndingJournal::resume() const {
  if (!size_of(path_)) {
    return std::nullopt;
  }
  const std::string text = read_text(path_);
  const std::vector<std::string_view> lines = split(text, '\n');
  const bool whole = lines.size() == 6 && std::ranges::count(kOpenings, lines[0]) != 0 &&
                     std::ranges::count(kFindings, lines[4]) != 0;
  const auto work = parse_work(whole ? lines[1] : "");
  if (work.empty() || !work[0].assignment) {
    monitor_.notice(
        fmt::format("{} is damaged; it is now {}.", path_.string(), set_aside(path_).string()));
    return std::nullopt;
  }
  Ending ending{*work[0].assignment, std::string{lines[2]}, fs::path{lines[3]}.filename().string(),
                static_cast<Finding>(std::ranges::find(kFindings, lines[4]) - kFindings.begin())};
  monitor_.notice(fmt::format("Completing the result of {}.", ending.assignment.exponent));
  carry_out(ending, true);
  return ending;
}

// AutoPrimeNet uploads a proof as soon as it sees one, so the result must be there before it.
void EndingJournal::carry_out(const Ending& ending, bool again) const {
  append_result(ending.result_line, again);
  const fs::path proof = layout_.pending_proofs() / ending.proof_name;
  if (!ending.proof_name.empty() && size_of(proof)) {
    make_folder(layout_.proofs());
    move_file(proof, layout_.proofs() / ending.proof_name);
  }
  if (from_worktodo_) {
    const Worktodo worktodo{layout_.worktodo(), monitor_};
    test_remains(ending) ? worktodo.mark_pm1_done(ending.assignment)
                         : worktodo.remove(ending.assignment);
  }
  clean_up(ending);
  remove_file(path_);
}

void EndingJournal::append_result(const std::string& line, bool again) const {
  const fs::path path = layout_.results();
  const LckFile lock{path, LckFile::Purpose::kChange, monitor_};
  const std::string text = recent_text(path);
  std::string missing = line + "\n";
  if (again && text.find(missing) != std::string::npos) {
    return;
  }
  const std::string_view unended = std::string_view{text}.substr(text.rfind('\n') + 1);
  if (again && missing.starts_with(unended)) {  // A power cut tore the line.
    missing.erase(0, unended.size());
  } else if (!unended.empty()) {
    missing = fmt::format("\n{}\n", line);
  }
  const std::uint64_t size = size_of(path).value_or(0);
  try {
    Output output{path, "ab"};
    output.write(missing);
    output.close_durably();
  } catch (const Failure&) {
    std::error_code ignored;
    fs::resize_file(path, size, ignored);
    throw;
  }
  sync_folder(path.parent_path());
}

void EndingJournal::clean_up(const Ending& ending) const {
  const TestKind kind = ending.assignment.kind;
  const Exponent p = ending.assignment.exponent;
  const fs::path folder = save_folder(ending.assignment);
  if (kind == TestKind::kCert) {
    remove_file(cert_start_file(p));
  }
  if (keep_.saves) {
    return;
  }
  if (ending.finding >= Finding::kFactor && ending.assignment.pm1) {
    SaveFiles{pm1_folder(ending.assignment), TestKind::kPm1, p}.clear();
  }
  if (test_remains(ending)) {
    return;
  }
  // A discovery's saves help others to confirm it, but a second test must not resume from them.
  const fs::path kept = fs::path{folder} += ".prime";
  std::error_code ignored;
  if (ending.finding == Finding::kPrime && fs::exists(folder, ignored) &&
      !fs::exists(kept, ignored)) {
    move_file(folder, kept);
  }
  if (kind == TestKind::kPrp && !keep_.residues) {
    clear_residues(residue_folder(p));
  }
  SaveFiles{folder, kind, p}.clear();
}

}  // namespace lehmer
