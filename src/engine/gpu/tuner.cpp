#include "engine/gpu/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/gpu/ladder.h"

namespace lehmer::gpu {
namespace {

using kernel::Feature;
using Change = std::function<void(Plan&)>;

/// Four times the cost model's usual error.
constexpr double kWorthBuilding = 1.25;
constexpr double kWorthBuildingOtherType = 1.5;
constexpr std::size_t kBuiltTogether = 6;
constexpr std::size_t kMixed = 3;
constexpr int kScreeningPairs = 3;
/// With 3% of noise, screening puts a 10% gain behind so many others about once in 4000 times.
constexpr int kShapeDuels = 6;
constexpr int kVariationDuels = 5;
constexpr double kLeastGain = 0.004;
/// A candidate is built with others first, and alone if that never ended.
constexpr int kMostStarts = 2;

/// After so many pairs of trials, a gain counts if it is so many standard errors. By Student's
/// distribution, noise alone passes each look about once in ten thousand times.
constexpr std::array<std::pair<std::size_t, double>, 3> kLooks{{{8, 7.0}, {16, 4.9}, {32, 4.2}}};

std::vector<Change> changes(kernel::Features features) {
  std::vector<Change> all;
  const auto step = [](std::uint32_t value, int by, std::uint32_t most) {
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(std::int64_t{value} + by, 0, most));
  };
  for (const int by : {-2, -1, 1, 2}) {
    if (features.has(Feature::kCacheHints)) {
      all.emplace_back([=](Plan& plan) {
        plan.kept_bands = step(plan.kept_bands, by, plan.rows.radices.front());
      });
    }
  }
  all.emplace_back([](Plan& plan) { plan.columns.paired = !plan.columns.paired; });
  if (features.has(Feature::kCacheHints)) {
    all.emplace_back([](Plan& plan) { plan.drops_reads = !plan.drops_reads; });
    all.emplace_back(
        [](Plan& plan) { plan.columns.shares = !plan.columns.shares && plan.drops_reads; });
  }
  if (features.has(Feature::kEarlyLaunch)) {
    all.emplace_back([](Plan& plan) {
      const kernel::Features now = plan.features;
      plan.features = now.has(Feature::kEarlyLaunch) ? now.without(Feature::kEarlyLaunch)
                                                     : now.with(Feature::kEarlyLaunch);
    });
  }
  all.emplace_back([](Plan& plan) {
    plan.tabled = !plan.tabled;
    plan.columns.turned = false;
  });
  all.emplace_back([](Plan& plan) { plan.columns.turned = !plan.columns.turned && plan.fused; });
  all.emplace_back([](Plan& plan) { plan.columns.joined = !plan.columns.joined; });
  for (const auto pass : {&Plan::columns, &Plan::rows}) {
    all.emplace_back([=](Plan& plan) { (plan.*pass).compact = !(plan.*pass).compact; });
    all.emplace_back([=](Plan& plan) { (plan.*pass).eager = !(plan.*pass).eager && !plan.tabled; });
    // Only NVIDIA's compilers are told how many groups should fit, and only they have features.
    for (const int by : {-1, 1}) {
      if (features != kernel::Features{}) {
        all.emplace_back([=](Plan& plan) { (plan.*pass).resident += by; });
      }
    }
  }
  return all;
}

std::optional<Plan> changed(Plan plan, const Change& change) {
  const Plan before = plan;
  change(plan);
  return plan == before || find_flaw(plan) ? std::nullopt : std::optional{plan};
}

class Tuner {
 public:
  Tuner(TestBed& bed, TuningTask task) : bed_{&bed}, task_{std::move(task)}, best_{task_.untuned} {}

  Tuning run() {
    std::vector<Plan> shapes = screen("shape", task_.shapes);
    std::vector<Plan> good = shapes;
    good.resize(std::min(good.size(), kMixed));
    good.push_back(best_);
    std::vector<Plan> mixed = mixtures(good, task_.fits);
    std::erase_if(mixed, [&](const Plan& plan) { return std::ranges::count(shapes, plan); });
    std::ranges::move(screen("mixture", mixed), std::back_inserter(shapes));
    sort(shapes);
    if (task_.earlier) {
      challenge(*task_.earlier);
    }
    challenge_with(shapes, kShapeDuels, [](const Plan& plan) { return plan; });

    // A change that gained alone is tried on top of those that have won before it.
    const Plan start = best_;
    const std::vector<Change> all = changes(task_.features);
    challenge_with(screen("variation", variations(start, task_.features)), kVariationDuels,
                   [&](const Plan& plan) {
                     const auto made = [&](const Change& one) {
                       return changed(start, one) == plan;
                     };
                     return changed(best_, *std::ranges::find_if(all, made)).value_or(best_);
                   });
    task_.save_best(best_);
    return summary();
  }

 private:
  TrialNote& note(const Plan& plan) { return task_.notes[to_string(plan)]; }

  void sort(std::vector<Plan>& plans) {
    std::ranges::stable_sort(plans, {}, [&](const Plan& plan) { return note(plan).ratio; });
  }

  /// The logarithm of the candidate's time over the leader's. They take turns at going first, so
  /// that a drifting clock favours neither.
  double trial(const Plan& plan) {
    const bool goes_first = ++trials_ % 2 == 0;
    const double before = goes_first ? 0 : bed_->time(best_);
    const double seconds = bed_->time(plan);
    return std::log(seconds / (goes_first ? bed_->time(best_) : before));
  }

  /// Runs `body`, and notes a failure. Returns the line that tells of either.
  std::string attempt(const Plan& plan, const std::function<std::string()>& body) {
    std::string outcome;
    try {
      outcome = body();
    } catch (const CandidateFailed& failure) {
      note(plan).failed = true;
      outcome = fmt::format("skipped ({})", failure.what());
    }
    note(plan).starts = 0;
    task_.save_note(plan, note(plan));
    return fmt::format("{}: {}", outcome, to_string(plan));
  }

  /// False if the plan has failed, or has too often been started without an end.
  bool start(const Plan& plan) {
    TrialNote& known = note(plan);
    known.failed = known.failed || known.starts >= kMostStarts;
    if (!known.failed) {
      ++known.starts;
      task_.save_note(plan, known);
    }
    return !known.failed;
  }

  /// Those that work, fastest first, by a few trials each.
  std::vector<Plan> screen(const char* kind, std::vector<Plan> plans) {
    std::erase(plans, best_);
    std::vector<Plan> prepared;
    for (std::size_t i = 0; i < plans.size(); ++i) {
      const Plan& plan = plans[i];
      if (is_untouched(plan)) {
        prepared.clear();
        for (std::size_t j = i; j < plans.size() && prepared.size() < kBuiltTogether; ++j) {
          if (is_untouched(plans[j]) && start(plans[j])) {
            prepared.push_back(plans[j]);
          }
        }
        bed_->prepare(prepared);
      }
      if (note(plan).ratio != 0 || (std::ranges::count(prepared, plan) == 0 && !start(plan))) {
        continue;
      }
      const std::string line = attempt(plan, [&] {
        double sum = 0;
        for (int pair = 0; pair < kScreeningPairs; ++pair) {
          sum += trial(plan);
        }
        note(plan).ratio = std::exp(sum / kScreeningPairs);
        return fmt::format("{:+.1f}% time", 100 * (note(plan).ratio - 1));
      });
      task_.progress(fmt::format("{} {}/{} {}", kind, i + 1, plans.size(), line));
    }
    std::erase_if(plans, [&](const Plan& plan) { return note(plan).failed; });
    sort(plans);
    return plans;
  }

  bool is_untouched(const Plan& plan) {
    const TrialNote& known = note(plan);
    return known.starts == 0 && !known.failed && known.ratio == 0;
  }

  /// Has the first few of the screened plans that looked faster, or what `make` makes of them,
  /// challenge the leader.
  void challenge_with(const std::vector<Plan>& plans, int duels,
                      const std::function<Plan(const Plan&)>& make) {
    for (const Plan& plan : plans) {
      if (duels > 0 && note(plan).ratio < 1 - kLeastGain && challenge(make(plan))) {
        --duels;
      }
    }
  }

  /// False if it came to no verdict on speed.
  bool challenge(const Plan& plan) {
    if (plan == best_ || !start(plan)) {
      return false;
    }
    const std::string line = attempt(plan, [&]() -> std::string {
      const double gain = sure_gain(plan);
      if (gain == 0) {
        return "no sure gain";
      }
      bed_->check_against_gmp(plan);
      best_ = plan;
      task_.save_best(plan);
      return fmt::format("takes the lead by {:.1f}%", 100 * gain);
    });
    task_.progress("final " + line);
    return !note(plan).failed;
  }

  /// From fresh trials, since those that picked the plan flatter it. 0 unless beyond the noise.
  double sure_gain(const Plan& plan) {
    std::vector<double> gains;
    for (const auto& [pairs, errors] : kLooks) {
      while (gains.size() < pairs) {
        gains.push_back(-trial(plan));
      }
      const auto count = static_cast<double>(pairs);
      const double mean = std::reduce(gains.begin(), gains.end()) / count;
      const double squares = std::inner_product(gains.begin(), gains.end(), gains.begin(), 0.0);
      const double error = std::sqrt(std::max(squares / count - mean * mean, 0.0) / (count - 1));
      if (mean > kLeastGain && mean > errors * error) {
        return 1 - std::exp(-mean);
      }
      if (mean + error < kLeastGain) {
        break;
      }
    }
    return 0;
  }

  Tuning summary() {
    constexpr int kPairs = 5;
    Tuning result{best_};
    for (int pair = 0; pair < kPairs; ++pair) {
      const double untuned = bed_->time(task_.untuned);
      result.untuned_seconds += untuned / kPairs;
      result.best_seconds += (best_ == task_.untuned ? untuned : bed_->time(best_)) / kPairs;
    }
    for (const auto& [text, known] : task_.notes) {
      result.failed += known.failed ? 1 : 0;
      result.timed += !known.failed && known.ratio != 0 ? 1 : 0;
    }
    return result;
  }

  TestBed* bed_;
  TuningTask task_;
  Plan best_;
  unsigned trials_ = 0;
};

}  // namespace

TuningTask plan_tuning(Ladder& ladder, const EngineRequest& request) {
  TuningTask task{.untuned = parse_plan(ladder.make_engine(request)->plan()).value()};
  task.fits = [request](const Plan& plan) { return serves(plan, request); };
  const auto add = [&](const std::vector<RankedPlan>& ranked, double margin) {
    for (const auto& [plan, microseconds] : ranked) {
      if (microseconds < margin * ranked[0].microseconds &&
          std::ranges::count(task.shapes, plan) == 0) {
        task.shapes.push_back(plan);
      }
    }
  };
  EngineRequest of_one_type = request;
  of_one_type.choice.type = task.untuned.type;
  add(ladder.ranked(of_one_type, kTunedShapes), kWorthBuilding);
  if (!request.choice.type) {
    add(ladder.ranked(request, 1), kWorthBuildingOtherType);
  }
  task.features = ladder.features(request);
  return task;
}

std::vector<Plan> mixtures(const std::vector<Plan>& good,
                           const std::function<bool(const Plan&)>& fits) {
  const auto longest = std::ranges::max(good, {}, &Plan::pair_count).pair_count();
  std::vector<Plan> plans;
  for (const Plan& rows : good) {
    for (const Plan& columns : good) {
      const auto plan = changed(rows, [&](Plan& one) {
        one.columns = columns.columns;
        one.columns.paired = one.columns.paired && !find_flaw(one);
      });
      if (plan && rows.type == columns.type && plan->pair_count() <= longest && fits(*plan) &&
          std::ranges::count(plans, *plan) == 0) {
        plans.push_back(*plan);
      }
    }
  }
  return plans;
}

std::vector<Plan> variations(const Plan& plan, kernel::Features features) {
  std::vector<Plan> plans;
  for (const Change& change : changes(features)) {
    if (const auto other = changed(plan, change); other && std::ranges::count(plans, *other) == 0) {
      plans.push_back(*other);
    }
  }
  return plans;
}

Tuning tune(TestBed& bed, TuningTask task) { return Tuner{bed, std::move(task)}.run(); }

}  // namespace lehmer::gpu
