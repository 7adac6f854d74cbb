#include "engine/gpu/chooser.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/failure.h"
#include "engine/length_limits.h"

namespace lehmer::gpu {
namespace {

constexpr std::size_t kTimedPlans = 5;
/// Kernels without residues are quick to build.
constexpr std::size_t kTimedFp64Plans = 9;
constexpr double kModelError = 1.4;
/// In the units of RingCost: a Radeon VII is near 4, and cards for games near 20.
constexpr double kFastFp64 = 6;
constexpr double kWorthTimingSeconds = 40;

std::vector<std::uint32_t> lengths_or_none(const EngineRequest& request, TransformType type) {
  try {
    return usable_lengths(request, type);
  } catch (const Failure&) {
    return {};
  }
}

}  // namespace

bool needs_fp64(TransformType type) { return fields_of(type).back() == FieldKind::kFp64; }

bool serves(const Plan& plan, const EngineRequest& request) {
  return request.choice.type.value_or(plan.type) == plan.type &&
         std::ranges::binary_search(lengths_or_none(request, plan.type), plan.transform().length);
}

Types Chooser::types_for(const EngineRequest& request) const {
  const kernel::DeviceInfo& info = device_->info();
  const auto named = request.choice.type;
  if (named && needs_fp64(*named) && !info.has_fp64) {
    throw Failure{Exit::kNoUsableDevice,
                  fmt::format("{} needs FP64, which {} lacks.", to_string(*named), info.id()),
                  "Leave the choice of transform to the program."};
  }
  Types types = named                                    ? Types{*named}
                : request.choice.length && info.has_fp64 ? Types{TransformType::kFp64}
                                                         : all_transform_types();
  std::erase_if(types, [&](TransformType type) { return needs_fp64(type) && !info.has_fp64; });
  const TransformType first = types.front();
  std::erase_if(types, [&](TransformType type) { return lengths_or_none(request, type).empty(); });
  if (types.empty()) {
    std::ignore = usable_lengths(request, first);  // Throws, with the reason.
  }
  return types;
}

Types Chooser::favourites(const Types& types) {
  constexpr TransformType kFp64 = TransformType::kFp64;
  const bool fp64_wins =
      std::ranges::count(types, kFp64) != 0 && speeds(kFp64).rings[0].sum <= kFastFp64;
  return fp64_wins ? Types{kFp64} : types;
}

// A type whose speed cannot be measured may work all the same.
const Speeds& Chooser::speeds(TransformType type) {
  const auto [entry, is_new] = speeds_.try_emplace(type, nominal_speeds(type));
  const std::string thing = "the measuring of " + to_string(type);
  if (is_new && !record_->avoids(thing)) {
    record_->attempt(thing, [&, &measured = entry->second] {
      try {
        measured = meter_.speeds(type);
      } catch (const kernel::DeviceError&) {
        require_alive(*device_);
      }
    });
  }
  return entry->second;
}

std::vector<RankedPlan> Chooser::ranked(const EngineRequest& request, const Types& types,
                                        const Limits& limits, std::size_t count) {
  std::vector<RankedPlan> all;
  for (const TransformType type : types) {
    std::ranges::move(
        rank_plans(speeds(type), usable_lengths(request, type), request.exponent, limits, count),
        std::back_inserter(all));
  }
  std::ranges::stable_sort(all, {}, &RankedPlan::microseconds);
  return all;
}

std::vector<Plan> Chooser::candidates(const EngineRequest& request, const Types& types,
                                      const Limits& limits) {
  const std::size_t most = types == Types{TransformType::kFp64} ? kTimedFp64Plans : kTimedPlans;
  const auto all = ranked(request, types, limits, types.size() == 1 ? most : 1);
  std::vector<Plan> plans;
  for (const auto& [plan, microseconds] : all) {
    const bool worth_timing =
        device_->info().is_gpu && 1e-6 * microseconds * request.exponent > kWorthTimingSeconds;
    if (plans.empty() ||
        (worth_timing && plans.size() < most && microseconds < kModelError * all[0].microseconds)) {
      plans.push_back(plan);
    }
  }
  // The model cannot tell which order of a paired pass wins, by up to 2%.
  if (plans.size() > 1 && plans.front().columns.paired && !plans.front().columns.compact) {
    Plan twin = plans.front();
    twin.columns.compact = true;
    plans.push_back(twin);
  }
  return plans;
}

std::vector<SharedBlueprint> Chooser::by_speed(std::span<const Plan> plans, Exponent exponent) {
  std::vector<SharedBlueprint> blueprints;
  for (const Plan& plan : plans) {
    blueprints.push_back(std::make_shared<Blueprint>(*device_, plan, exponent));
  }
  if (plans.size() == 1) {
    return blueprints;
  }
  build_squarings(blueprints);
  std::map<SharedBlueprint, double> seconds;
  for (const SharedBlueprint& blueprint : blueprints) {
    try {
      seconds[blueprint] = time_trial(*timing_engine(*device_, blueprint));
    } catch (const std::runtime_error&) {
      require_alive(*device_);
      seconds[blueprint] = HUGE_VAL;
    }
  }
  std::ranges::stable_sort(blueprints, {}, [&](const auto& one) { return seconds.at(one); });
  return blueprints;
}

}  // namespace lehmer::gpu
