#include "app/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "app/console.h"
#include "io/json.h"
#include "io/result.h"
#include "io/save_folder.h"
#include "io/text.h"
#include "io/worktodo.h"

namespace lehmer {
namespace {

struct Row {
  /// Empty for a test that is in no queue.
  std::string file;
  WorkLine line;
};

std::vector<Row> find_rows(const Options& options) {
  std::vector<Row> rows;
  const auto add_queue = [&](const fs::path& file) {
    for (WorkLine& line : parse_work(read_text(file))) {
      rows.push_back({file.string(), std::move(line)});
    }
  };
  const std::vector<std::string> names = list_folder(".");
  for (const std::string& name : names) {
    if (name.starts_with("worktodo-") && name.ends_with(".txt")) {
      add_queue(name);
    }
  }
  if (!options.pool.empty()) {
    add_queue(Layout{.pool = options.pool}.pool_worktodo());
  }
  for (const std::string& name : names) {
    const auto queued = [&](const Row& row) {
      const auto& work = row.line.assignment;
      return work && (save_folder(*work).string() == name ||
                      (work->pm1 && pm1_folder(*work).string() == name));
    };
    if (const auto work = work_of_folder(name); work && std::ranges::none_of(rows, queued)) {
      rows.push_back({"", {.text = "", .assignment = work}});
    }
  }
  return rows;
}

std::optional<Snapshot> newest_save(const Assignment& work) {
  return SaveFiles{save_folder(work), work.kind, work.exponent}.newest([](const fs::path&) {});
}

/// Adds the test's state to `entry`, and returns it as text.
std::string describe_test(const Assignment& work, const Snapshot& save, Json& entry) {
  const Pm1State pm1 = save.pm1.value_or(Pm1State{});
  const std::uint64_t total = work.kind == TestKind::kPm1 ? pm1.length : work.length();
  const double done =
      total == 0 ? 0 : static_cast<double>(save.iteration) / static_cast<double>(total);
  const ErrorCounts& errors = save.errors;
  entry.add("worktype", to_string(work.kind))
      .add("exponent", work.exponent)
      .add("aid", work.id)
      .add("iteration", save.iteration)
      .add("iterations", total)
      .add("fraction-done", done)
      .add("seconds", save.seconds)
      .add("error-code", error_code(errors))
      .add("errors", Json::object()
                         .add("gerbicz", errors.gerbicz)
                         .add("jacobi", errors.jacobi)
                         .add("round-off", errors.round_off)
                         .add("repeatable", errors.repeatable)
                         .add("zeroed", errors.zeroed)
                         .add("damaged", errors.damaged));
  const std::string test = fmt::format("{:4} {:10}", to_string(work.kind), work.exponent);
  if (done == 0) {
    return test + "  not started";
  }
  const double seconds_left = save.seconds / done * (1 - done);
  entry.add("seconds-left", seconds_left);
  std::string stage;
  if (save.pm1) {
    const int number = pm1.power && pm1.bounds.b2 > pm1.bounds.b1 ? 2 : 1;
    entry.add("b1", pm1.bounds.b1).add("b2", pm1.bounds.b2).add("stage", number);
    stage = fmt::format(", stage {} with B1={}, B2={}", number, pm1.bounds.b1, pm1.bounds.b2);
  }
  return fmt::format("{} {:6.2f}%  iteration {} of {}{}, ETA {}, errors {}", test, 100 * done,
                     save.iteration, total, stage, format_duration(seconds_left), errors.total());
}

/// The same for the P-1 that a test's line asks for.
std::string describe_prelude(Assignment work, Json& entry) {
  work.kind = TestKind::kPm1;
  Json prelude = Json::object();
  const std::string text = describe_test(work, newest_save(work).value_or(Snapshot{}), prelude);
  entry.add("pm1", prelude);
  return text + "; then\n  ";
}

}  // namespace

std::string describe_status(const Options& options) {
  Json queue = Json::array();
  std::string text;
  std::optional<std::string> heading;
  for (const auto& [file, line] : find_rows(options)) {
    Json entry = Json::object().add("file", file).add("line", line.text);
    std::string state;
    if (const auto& work = line.assignment) {
      const auto save = newest_save(*work);
      if (file.empty() && !save) {
        continue;
      }
      state = describe_test(*work, save.value_or(Snapshot{}), entry);
      if (work->pm1 && work->kind != TestKind::kPm1) {
        state.insert(0, describe_prelude(*work, entry));
      }
    } else {
      entry.add("refused", line.refusal);
      state = fmt::format("Refused: {}. {}", quote(line.text), line.refusal);
    }
    queue.append(entry);
    if (std::exchange(heading, file) != file) {
      text += fmt::format("{}:\n", file.empty() ? "In no queue" : file);
    }
    text += fmt::format("  {}\n", state);
  }
  if (options.json) {
    return Json::object().add("queue", queue).text();
  }
  return text.empty() ? "There is no work in this folder." : text.substr(0, text.size() - 1);
}

}  // namespace lehmer
