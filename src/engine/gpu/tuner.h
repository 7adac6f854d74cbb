#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/gpu/gpu_backend.h"
#include "engine/gpu/test_bed.h"

namespace lehmer::gpu {

class Ladder;

/// The most shapes of one type that are timed.
inline constexpr std::size_t kTunedShapes = 24;

/// What is known of a candidate.
struct TrialNote {
  int starts = 0;
  bool failed = false;
  /// Its time over that of the best plan of the moment; 0 until it is measured.
  double ratio = 0;
};

struct TuningTask {
  /// The plan to beat, and the best of an earlier tuning, if any.
  Plan untuned;
  std::optional<Plan> earlier{};
  std::vector<Plan> shapes{};
  /// Those that a plan may use.
  kernel::Features features{};
  /// Whether a plan of a new length would serve.
  std::function<bool(const Plan&)> fits = [](const Plan&) { return true; };

  /// By the text of the plan, from a tuning that was interrupted.
  std::map<std::string, TrialNote> notes{};
  std::function<void(const Plan&, const TrialNote&)> save_note = [](auto&&...) {};
  std::function<void(const Plan&)> save_best = [](const Plan&) {};
  /// Gets a line for each candidate. It may throw, to stop the tuning.
  Notify progress = [](const std::string&) {};
};

/// Fills in the plans and limits for a request. Throws as Ladder::make_engine does.
TuningTask plan_tuning(Ladder& ladder, const EngineRequest& request);

/// The columns of each good plan with the rows of each other, where the length still fits.
std::vector<Plan> mixtures(const std::vector<Plan>& good,
                           const std::function<bool(const Plan&)>& fits);

/// The plans that differ from this one in one choice that could change its speed.
std::vector<Plan> variations(const Plan& plan, kernel::Features features);

struct Tuning {
  Plan best;
  double untuned_seconds = 0;
  double best_seconds = 0;
  int timed = 0;
  int failed = 0;
};

/// Times the shapes, then mixtures of the best, then variations of the winner. A plan takes the
/// lead only if it is faster beyond the noise and agrees with GMP.
Tuning tune(TestBed& bed, TuningTask task);

}  // namespace lehmer::gpu
