#include "app/bench.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "algo/pm1/primes.h"
#include "app/backends.h"
#include "app/job.h"
#include "engine/failure.h"
#include "io/json.h"

namespace lehmer {
namespace {

constexpr double kWarmUpSeconds = 0.5;
constexpr double kTimedSeconds = 3;
/// With `-iters`, one part in this many warms up.
constexpr std::uint64_t kWarmUpShare = 5;
/// Stage 2's first primes wait for partners far ahead.
constexpr std::uint64_t kPrimesBeforeSteady = 200;

class NoSaves final : public SaveStore {
 public:
  std::optional<Snapshot> newest() override { return std::nullopt; }
  void put(Snapshot /*snapshot*/, std::vector<std::uint64_t> /*pinned*/) override {}
  void reject_from(std::uint64_t /*iteration*/) override {}
  void flush() override {}
};

struct Timing {
  std::string plan;
  double start_up_seconds = 0;
  /// The last report, with a lap that spans all the time after the warm-up.
  Progress progress;
};

class Timer final : public Monitor {
 public:
  /// The first `unsteady` iterations count as start-up.
  Timer(std::optional<std::uint64_t> iterations, std::uint64_t unsteady, Console& console,
        Notify notify)
      : iterations_{iterations},
        unsteady_{unsteady},
        console_{console},
        notify_{std::move(notify)} {}

  [[nodiscard]] const Timing& timing() const { return timing_; }

  void notice(const std::string& line) override { notify_(line); }
  void engine_ready(const Engine& engine) override { timing_.plan = engine.plan(); }
  void starting_at(std::uint64_t iteration) override {
    start_ = iteration_ = iteration;
    timing_.start_up_seconds = clock_.seconds();
  }
  void advanced(std::uint64_t iteration, std::uint64_t /*total*/) override {
    if (iteration_ < start_ + unsteady_) {
      timing_.start_up_seconds = clock_.seconds();
    }
    iteration_ = iteration;
  }
  bool wants_report() override { return !warm_ && warm_up_is_over(); }
  bool stop_requested() override {
    return console_.stop_requested() ||
           (!iterations_ && warm_ && since_warm_.seconds() > kTimedSeconds);
  }

  void report(const Progress& progress) override {
    const Progress before = std::exchange(timing_.progress, progress);
    if (timed_laps_ != 0) {
      timing_.progress.lap_iterations += before.lap_iterations;
      timing_.progress.lap_seconds += before.lap_seconds;
    }
    if (warm_) {
      ++timed_laps_;
    } else {
      warm_ = warm_up_is_over();
      since_warm_ = {};
    }
  }

 private:
  [[nodiscard]] bool warm_up_is_over() const {
    return iterations_ ? iteration_ >= start_ + *iterations_ / kWarmUpShare
                       : clock_.seconds() - timing_.start_up_seconds > kWarmUpSeconds;
  }

  std::optional<std::uint64_t> iterations_;
  std::uint64_t unsteady_;
  Console& console_;
  Notify notify_;
  Timing timing_;
  Stopwatch clock_;
  Stopwatch since_warm_;
  std::uint64_t start_ = 0;
  std::uint64_t iteration_ = 0;
  bool warm_ = false;
  int timed_laps_ = 0;
};

struct Case {
  Assignment work;
  /// Of P-1, or 0.
  int stage = 0;

  [[nodiscard]] std::string name() const {
    return to_string(work.kind) + (stage == 0 ? "" : fmt::format("/{}", stage));
  }
};

/// With `-pm1`, each stage follows the test that its cost is counted in.
std::vector<Case> cases(const Options& options, const Backend& backend) {
  if (options.job) {
    if (options.job->exponent == 2) {
      throw Failure{Exit::kBadInput, "The exponent 2 takes no iterations.", "Time a larger one."};
    }
    const Assignment& work = *options.job;
    if (work.kind != TestKind::kPm1) {
      return {{work}};
    }
    return {{{TestKind::kPrp, work.exponent}}, {work, 1}, {work, 2}};
  }
  std::vector<Case> all{{{TestKind::kPrp, 1'257'787}},
                        {{TestKind::kPrp, 13'466'917}},
                        {{TestKind::kLucasLehmer, 84'239'371}},
                        {{TestKind::kPrp, 136'279'841}}};
  if (backend.id() != "cpu") {
    all.push_back({{TestKind::kPrp, 332'220'523}});
  }
  return all;
}

/// Stage 2 pairs fewer primes as they thin out, so its middle stands for the whole. It needs no
/// real stage 1, only a value that fills every word.
Snapshot middle_of_second_stage(Exponent p, Bounds bounds, Monitor& monitor) {
  const std::uint64_t primes = pm1::count_primes(bounds.b1, bounds.b2, monitor);
  if (primes == 0) {
    throw Failure{Exit::kBadInput, "These bounds leave no stage 2 to time.", "Give a larger -B2."};
  }
  gmp_randclass random{gmp_randinit_default};
  const mpz_class value = reduce(random.get_z_bits(p), p);
  return {.iteration = primes / 2, .value = value, .pm1 = Pm1State{bounds, 0, primes, value}};
}

void run_case(const Case& timed, const Options& options, Supervisor& supervisor) {
  constexpr std::uint64_t kUsualB1 = 1'000'000;
  constexpr std::uint64_t kUsualRatio = 30;
  const auto [b1, b2] = options.bounds;
  Bounds bounds{b1 != 0 ? b1 : b2 != 0 ? std::max(b2 / kUsualRatio, pm1::kLeastB1) : kUsualB1, b2};
  bounds = {std::min(bounds.b1, pm1::kMostB1), b2 != 0 ? b2 : kUsualRatio * bounds.b1};
  std::unique_ptr<Computation> computation;
  if (timed.stage == 0) {
    computation = make_computation(timed.work, options, supervisor);
  } else if (timed.stage == 1) {
    computation = pm1::make_first_stage(supervisor, bounds.b1, options.block);
  } else {
    supervisor.reserve(SquaringChain::kRegisters);
    computation = std::make_unique<pm1::SecondStage>(
        supervisor, middle_of_second_stage(timed.work.exponent, bounds, supervisor.monitor()),
        pm1::MemoryLimit{options.most_memory});
  }
  NoSaves saves;
  run_to_end(*computation, supervisor, saves, std::nullopt, options.schedule);
}

}  // namespace

void run_bench(const Options& options, Console& console) {
  Json notices = Json::array();
  Json results = Json::array();
  const Notify notify = [&](const std::string& line) {
    options.json ? void(notices.append(line)) : console.print(line);
  };
  Inventory inventory = this_machine();
  const auto backend = open_backend(place(inventory, options.devices).front(), options, 1, notify);
  bool first = true;
  for (const Case& timed : cases(options, *backend)) {
    const Assignment& work = timed.work;
    Timer timer{options.schedule.iterations, timed.stage == 2 ? kPrimesBeforeSteady : 0, console,
                notify};
    Supervisor supervisor{
        *backend,
        {.exponent = work.exponent, .choice = options.transform, .factoring = timed.stage != 0},
        timer};
    try {
      run_case(timed, options, supervisor);
    } catch (const Stopped&) {
      if (console.stop_requested()) {
        break;
      }
    }
    const auto& [plan, start_up_seconds, progress] = timer.timing();
    const double microseconds = progress.seconds_per_iteration() * 1e6;
    const std::string transform = to_string(supervisor.transform());
    const std::string res64 = fmt::format("{:016x}", progress.res64);
    results.append(Json::object()
                       .add("worktype", to_string(work.kind))
                       .add("stage", timed.stage)
                       .add("exponent", work.exponent)
                       .add("microseconds-per-iteration", microseconds)
                       .add("transform", transform)
                       .add("plan", plan)
                       .add("start-up-seconds", start_up_seconds)
                       .add("round-off", progress.round_off)
                       .add("errors", progress.errors)
                       .add("iterations", progress.iteration)
                       .add("res64", res64));
    if (options.json) {
      continue;
    }
    if (std::exchange(first, false)) {
      console.print(fmt::format("device {} ({})", backend->id(), backend->name()));
      console.print(
          "Test    Exponent    us/iter  Start-up  Round-off  Iterations  Res64             "
          "Transform");
    }
    console.print(fmt::format("{:5} {:10} {:10.2f} {:7.2f} s {:10.3f} {:11}  {}  {} ({})",
                              timed.name(), work.exponent, microseconds, start_up_seconds,
                              progress.round_off, progress.iteration, res64, transform, plan));
  }
  if (options.json) {
    console.print(Json::object()
                      .add("version", kVersion)
                      .add("device", backend->id())
                      .add("name", backend->name())
                      .add("results", results)
                      .add("notices", notices)
                      .text());
  }
}

}  // namespace lehmer
