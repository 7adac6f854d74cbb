#include "app/worker.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>
#include <new>
#include <set>

#include "app/backends.h"
#include "app/job.h"
#include "app/last_gcd.h"
#include "app/proving.h"
#include "app/reporter.h"
#include "io/text.h"
#include "io/worktodo.h"

namespace lehmer {
namespace {

Finding finding(const Result& result) {
  if (result.factoring) {
    return result.factoring->found.factors.empty() ? Finding::kNoFactor : Finding::kFactor;
  }
  return result.prime && result.assignment.factors.empty() ? Finding::kPrime : Finding::kComposite;
}

/// Locks the folders of the work and of its P-1, and returns one that is in use, if any.
std::optional<fs::path> lock_folders(const Assignment& work, LastGcd::Locks& locks) {
  for (const fs::path& folder :
       std::set{save_folder(work), work.pm1 ? pm1_folder(work) : save_folder(work)}) {
    locks.emplace_back(ProcessLock::try_take(fs::path{folder} += ".lock"));
    if (!locks.back()) {
      return folder;
    }
  }
  return std::nullopt;
}

Failure in_use(const fs::path& path) {
  return {Exit::kFileError, fmt::format("Another worker or process is using {}.", path.string()),
          "Let it finish, or work in another folder (-dir)."};
}

/// One test at a time on one device, with its own work file, results file and log.
class Worker {
 public:
  /// `crew` is the number of workers in the process.
  Worker(int number, int crew, const Options& options, const Placement& placement, Console& console)
      : options_{options},
        crew_{crew},
        sharers_{std::min(crew, options.workers)},
        layout_{number, options.pool, options.in_slot},
        schedule_{options.schedule},
        reporter_{console, layout_, options.fraction_file},
        backend_{open_backend(placement, options, sharers_,
                              [this](const std::string& line) { reporter_.notice(line); })},
        origin_{options.user, placement.routes.empty() ? "" : unique_id(placement.routes[0])},
        worktodo_{layout_.worktodo(), reporter_} {
    if (origin_.uid.empty()) {
      origin_.uid = (options.dir / "").parent_path().filename().string();
    }
  }

  Exit run() {
    try {
      if (layout_.worker == 0 && !options_.ignored.empty()) {
        reporter_.notice("Ignoring options that only PRPLL needs: " + join(options_.ignored));
      }
      if (options_.command == Command::kVerify) {
        verify();
      } else if (options_.job) {
        do_one(*options_.job);
      } else {
        do_queue();
      }
      if (is_boinc_task()) {
        deliver_proof(layout_.proofs());
      }
      reporter_.end();
    } catch (const Stopped&) {
      reporter_.notice(options_.command == Command::kVerify ? "Stopped before the verdict."
                                                            : "Stopped; the work is saved.");
      reporter_.end();
    } catch (const Failure& failure) {
      return give_up(failure);
    } catch (const std::bad_alloc&) {
      return give_up({Exit::kNoUsableDevice, "The host ran out of memory.",
                      "Close other programs, or run fewer workers."});
    }
    return Exit::kFinished;
  }

 private:
  [[nodiscard]] bool is_boinc_task() const { return layout_.in_slot && layout_.worker == 0; }

  /// A slot starts empty, so each of its results is from this task.
  [[nodiscard]] std::size_t results_of_task() const {
    return split_lines(read_text(layout_.results())).size();
  }

  Exit give_up(const Failure& failure) {
    reporter_.end();
    reporter_.fail(failure.what());
    return failure.status();
  }

  void verify() {
    const ProofFile proof{options_.proof_to_verify};
    reporter_.begin(proof.header().shape.exponent, *backend_);
    verify_proof_file(proof, options_, *backend_, reporter_);
  }

  void do_one(const Assignment& work) {
    LastGcd::Locks locks;
    if (const auto busy = lock_folders(work, locks)) {
      throw in_use(*busy);
    }
    const EndingJournal journal{layout_, options_.keep, reporter_, work};
    if (const auto earlier = journal.resume(); earlier && earlier->assignment.same_work(work)) {
      reporter_.notice(earlier->result_line);
    } else if (!is_boinc_task() || results_of_task() == 0) {
      if (work.pm1) {
        factor(journal, work, locks);
        last_gcd_.finish();
      } else {
        end(journal, test(work));
      }
      reporter_.finished();
    }
  }

  void do_queue() {
    const auto lock = ProcessLock::try_take(layout_.worktodo().replace_extension("lock"));
    if (!lock) {
      throw in_use(layout_.worktodo());
    }
    const EndingJournal journal{layout_, options_.keep, reporter_};
    journal.resume();
    drop_from_pool();
    try {
      do_lines(journal);
    } catch (...) {
      last_gcd_.finish();  // Later work that cannot go on must not hold back a factor.
      throw;
    }
    last_gcd_.finish();
  }

  void do_lines(const EndingJournal& journal) {
    while (schedule_.iterations != 0) {
      const std::vector<WorkLine> lines = worktodo_.read();
      const WorkLine* const line = choose(lines);
      if (line == nullptr && take_from_pool()) {
        continue;
      }
      const Assignment* const held = last_gcd_.work();
      if (held != nullptr && (line == nullptr || line->assignment->exponent == held->exponent)) {
        last_gcd_.finish();
        reporter_.finished();
      } else if (line != nullptr) {
        place_in_task(lines);
        do_line(journal, *line);
        reporter_.end();
      } else {
        report_refusals(lines);
        return;
      }
    }
  }

  /// Under BOINC, progress covers the whole work file. A line that is still there is not done,
  /// whatever its P-1 has given.
  void place_in_task(const std::vector<WorkLine>& lines) {
    if (!is_boinc_task()) {
      return;
    }
    const std::string results = read_text(layout_.results());
    std::set<Exponent> begun;
    for (const WorkLine& line : lines) {
      if (line.assignment && has_pm1_result(results, line.assignment->exponent)) {
        begun.insert(line.assignment->exponent);
      }
    }
    const std::size_t held = last_gcd_.work() != nullptr ? 1 : 0;
    reporter_.set_queue(results_of_task() - begun.size() + held, lines.size() - held);
  }

  void do_line(const EndingJournal& journal, const WorkLine& line) {
    reporter_.stop_if_requested();
    const Assignment& work = *line.assignment;
    LastGcd::Locks locks;
    if (const auto busy = lock_folders(work, locks)) {
      refuse(line.text, in_use(*busy).what());
      return;
    }
    std::optional<Result> result;
    factored_.reset();
    try {
      if (work.pm1) {
        factor(journal, work, locks);
      }
      if (work.kind != TestKind::kPm1 && factored_ != work.exponent && schedule_.iterations != 0) {
        result = test(work);
      }
    } catch (const Stopped&) {
      if (!last_gcd_.spares_test()) {
        throw;
      }
    } catch (const Failure& failure) {
      if (failure.status() != Exit::kBadInput &&
          dynamic_cast<const CannotFactor*>(&failure) == nullptr) {
        throw;
      }
      reporter_.end();
      refuse(line.text, failure.what());
    }
    if (work.kind != TestKind::kPm1) {
      last_gcd_.finish();
    }
    if (result) {
      end(journal, *result);
    }
    if (result || factored_ == work.exponent ||
        (work.kind == TestKind::kPm1 && !refusals_.contains(line.text) &&
         last_gcd_.work() == nullptr)) {
      reporter_.finished();
    }
  }

  /// Certs come first, as the server waits for them.
  const WorkLine* choose(const std::vector<WorkLine>& lines) {
    const auto rank = [&](const WorkLine* line) {
      return std::pair{line->assignment->kind != TestKind::kCert,
                       options_.smallest_first ? line->assignment->exponent : 0};
    };
    const WorkLine* best = nullptr;
    for (const WorkLine& line : lines) {
      if (!line.assignment) {
        refuse(line.text, line.refusal);
      } else if (const Assignment* const held = last_gcd_.work();
                 !refusals_.contains(line.text) &&
                 (held == nullptr || !held->same_work(*line.assignment)) &&
                 (best == nullptr || rank(&line) < rank(best))) {
        best = &line;
      }
    }
    return best;
  }

  void refuse(const std::string& text, const std::string& reason) {
    if (refusals_.emplace(text, reason).second) {
      reporter_.notice(fmt::format("Skipping and keeping the line {}. {}", quote(text), reason));
    }
  }

  void report_refusals(const std::vector<WorkLine>& left) {
    const std::string file = layout_.worktodo().string();
    if (left.empty() && is_boinc_task() && results_of_task() == 0) {
      throw Failure{Exit::kBadInput, fmt::format("This BOINC task has no work in {}.", file),
                    "Give its input file that open_name."};
    }
    if (left.empty()) {
      reporter_.notice(fmt::format("No work is left in {}.", file));
      return;
    }
    throw Failure{Exit::kBadInput,
                  fmt::format("Lines left in {} that cannot be run: {}; the first is {}.", file,
                              left.size(), quote(left[0].text)),
                  refusals_.at(left[0].text)};
  }

  bool take_from_pool() {
    // If the last line taken could not be run here, the rest of the pool may fare no better.
    if (options_.pool.empty() || refusals_.contains(taken_from_pool_)) {
      return false;
    }
    return Worktodo{layout_.pool_worktodo(), reporter_}.give_to(
        worktodo_, [&](const std::vector<WorkLine>& lines) {
          const WorkLine* const line = choose(lines);
          taken_from_pool_ = line == nullptr ? "" : line->text;
          return line;
        });
  }

  /// A process that was killed while it took a line from the pool has left it in both files. Each
  /// worker looks at all queues, so that none can take such a line first.
  void drop_from_pool() {
    if (options_.pool.empty()) {
      return;
    }
    std::set<std::string> taken;
    for (int worker = 0; worker < crew_; ++worker) {
      for (const WorkLine& line : Worktodo{Layout{worker}.worktodo(), reporter_}.read()) {
        taken.insert(line.text);
      }
    }
    const Worktodo pool{layout_.pool_worktodo(), reporter_};
    for (const WorkLine& line : pool.read()) {
      if (line.assignment && taken.contains(line.text)) {
        pool.remove(*line.assignment);
      }
    }
  }

  void begin(const Assignment& work, bool prelude) {
    reporter_.begin(work.exponent, *backend_, prelude);
    if (!prelude && !work.ignored.empty()) {
      reporter_.notice("The line also asks for what is not done here: " + join(work.ignored));
    }
  }

  void spend(std::uint64_t iterations) {
    if (schedule_.iterations) {
      *schedule_.iterations -= std::min(iterations, *schedule_.iterations);
    }
  }

  Result test(const Assignment& work) {
    begin(work, false);
    Result result = run_job(work, options_, schedule_, *backend_, last_gcd_);
    spend(work.length() - reporter_.first_iteration());
    return result;
  }

  void factor(const EndingJournal& journal, const Assignment& work, const LastGcd::Locks& locks) {
    begin(work, work.kind != TestKind::kPm1);
    if (auto outcome = run_pm1(work, options_, schedule_, sharers_, *backend_, last_gcd_)) {
      spend(outcome->iterations);
      last_gcd_.take(work, std::move(*outcome), locks,
                     [this, journal](Result result) { end(journal, std::move(result)); });
    }
  }

  /// The result is shown first, so that not even a full disk hides it.
  void end(const EndingJournal& journal, Result result) {
    Assignment& work = result.assignment;
    if (!options_.job) {
      work.id = worktodo_.current_id(work);
    }
    const Ending ending{
        .assignment = work,
        .result_line = result_line(result, origin_),
        .proof_name = result.proof ? proof_name(work.exponent, result.proof->power) : "",
        .finding = finding(result)};
    reporter_.notice_about(work.exponent, ending.result_line);
    reporter_.notice_about(work.exponent, describe(result));
    journal.end(ending);
    if (ending.finding == Finding::kFactor) {
      factored_ = work.exponent;
    }
  }

  const Options& options_;
  int crew_;
  /// The workers on this device.
  int sharers_;
  Layout layout_;
  Schedule schedule_;
  Reporter reporter_;
  std::unique_ptr<Backend> backend_;
  Origin origin_;
  Worktodo worktodo_;
  LastGcd last_gcd_{reporter_};
  /// The exponent that has got a factor since the present line began, if any.
  std::optional<Exponent> factored_;
  /// The reason for each line that was refused.
  std::map<std::string, std::string> refusals_;
  std::string taken_from_pool_;
};

}  // namespace

Exit run_workers(const Options& options, Console& console) {
  Inventory inventory = this_machine();
  const std::vector<Placement> placements = place(inventory, options.devices);
  if (options.job || options.command == Command::kVerify) {
    return Worker{0, 1, options, placements.front(), console}.run();
  }
  const int crew = static_cast<int>(placements.size()) * options.workers;
  std::vector<std::future<Exit>> workers;
  for (const Placement& placement : placements) {
    for (int copy = 0; copy < options.workers; ++copy) {
      workers.push_back(
          std::async(std::launch::async, [&, number = static_cast<int>(workers.size())] {
            return Worker{number, crew, options, placement, console}.run();
          }));
    }
  }
  Exit status = Exit::kFinished;
  for (std::future<Exit>& worker : workers) {
    const Exit own = worker.get();
    status = status == Exit::kFinished ? own : status;
  }
  return status;
}

}  // namespace lehmer
