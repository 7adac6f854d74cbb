#include "app/tune.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/backends.h"
#include "app/gpu_setup.h"
#include "app/tuning_file.h"
#include "engine/failure.h"
#include "engine/gpu/ladder.h"
#include "engine/length_limits.h"
#include "io/json.h"
#include "io/layout.h"
#include "io/result.h"
#include "io/worktodo.h"

namespace lehmer {
namespace {

constexpr int kMostLosses = 6;

std::vector<Exponent> exponents(const Options& options) {
  if (options.job) {
    return {options.job->exponent};
  }
  const fs::path queue = Layout{0, options.pool}.worktodo();
  Monitor silent;
  std::vector<Exponent> all;
  for (const WorkLine& line : Worktodo{queue, silent}.read()) {
    if (line.assignment && std::ranges::count(all, line.assignment->exponent) == 0) {
      all.push_back(line.assignment->exponent);
    }
  }
  if (all.empty()) {
    throw Failure{Exit::kBadInput, fmt::format("{} names no exponent to tune for.", queue.string()),
                  "Give one with -prp or -ll."};
  }
  return all;
}

class Session {
 public:
  Session(const Options& options, Console& console) : options_{options}, console_{console} {}

  /// On the first route that works, as a test would be.
  void tune(const Placement& placement, Exponent exponent) {
    const EngineRequest request{.exponent = exponent, .choice = options_.transform};
    if (placement.routes.empty() || wants_exact_engine(request)) {
      say(fmt::format("There is nothing to tune for {} on the CPU.", exponent));
      return;
    }
    int losses = 0;
    for (auto route = placement.routes.begin();;) {
      try {
        tune(*route, request);
        return;
      } catch (const EngineLost& loss) {
        say(fmt::format("EE The device failed ({}); opening it again.", loss.what()));
        if (++losses == kMostLosses) {
          throw Failure{Exit::kNoUsableDevice, fmt::format("{} keeps failing.", route->id()),
                        "What was tuned is saved; -doctor may tell more."};
        }
      } catch (const Failure& failure) {
        if (failure.status() != Exit::kNoUsableDevice || ++route == placement.routes.end()) {
          throw;
        }
        say(fmt::format("Using {} instead. {}", route->id(), failure.what()));
      }
    }
  }

  void say(const std::string& line) {
    options_.json ? void(notices_.append(line)) : console_.print(line);
  }

  [[nodiscard]] Json json() const {
    return Json::object()
        .add("version", kVersion)
        .add("results", results_)
        .add("notices", notices_);
  }

 private:
  void tune(const kernel::DeviceInfo& route, const EngineRequest& request) {
    const Stopwatch clock;
    const Notify notify = [this](const std::string& line) { say(line); };
    const TuningFile file{options_.pool, route};
    const auto device = open_gpu(route, options_, notify);
    say(fmt::format("Tuning {} on {} ({})", request.exponent, route.id(), route.name));
    GpuOptions untuned = gpu_options(route, options_, notify);
    untuned.tuned.clear();
    gpu::Ladder ladder{*device, untuned};
    gpu::TuningTask task = gpu::plan_tuning(ladder, request);
    file.connect(task, request);
    const std::string first = to_string(task.untuned);
    say(fmt::format("untuned: {}", first));
    task.progress = [this](const std::string& line) {
      if (!options_.json) {
        say(line);
      }
      if (console_.stop_requested()) {
        throw Stopped{};
      }
    };
    const gpu::Tuning result =
        gpu::tune(*gpu::make_test_bed(*device, request.exponent), std::move(task));
    results_.append(Json::object()
                        .add("device", route.id())
                        .add("name", route.name)
                        .add("exponent", request.exponent)
                        .add("untuned-plan", first)
                        .add("untuned-microseconds", 1e6 * result.untuned_seconds)
                        .add("transform", to_string(result.best.transform()))
                        .add("plan", to_string(result.best))
                        .add("microseconds-per-iteration", 1e6 * result.best_seconds)
                        .add("timed", result.timed)
                        .add("skipped", result.failed)
                        .add("seconds", clock.seconds()));
    say(fmt::format("best: {} ({})", to_string(result.best.transform()), to_string(result.best)));
    say(fmt::format(
        "{:.2f} us/iter, untuned {:.2f}; {} timed and {} skipped in {:.0f} s; saved in {}.",
        1e6 * result.best_seconds, 1e6 * result.untuned_seconds, result.timed, result.failed,
        clock.seconds(), file.path().string()));
  }

  const Options& options_;
  Console& console_;
  Json notices_ = Json::array();
  Json results_ = Json::array();
};

}  // namespace

void run_tune(const Options& options, Console& console) {
  const std::vector<Exponent> all = exponents(options);
  Session session{options, console};
  Inventory inventory = this_machine();
  try {
    for (const Placement& placement : place(inventory, options.devices)) {
      for (const Exponent exponent : all) {
        session.tune(placement, exponent);
      }
    }
  } catch (const Stopped&) {
    session.say("Stopped; the same command goes on from here.");
  } catch (const gpu::CandidateFailed& failure) {
    throw Failure{Exit::kCheckFailed,
                  fmt::format("A plan that had worked failed: {}", failure.what()),
                  "Check the device's clocks and cooling."};
  }
  if (options.json) {
    console.print(session.json().text());
  }
}

}  // namespace lehmer
