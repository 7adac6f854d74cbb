#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/gpu/failure_record.h"
#include "engine/gpu/plan_check.h"
#include "engine/gpu/speed_meter.h"

namespace lehmer::gpu {

using Types = std::vector<TransformType>;

bool needs_fp64(TransformType type);

/// Whether the plan's type and length suit the request.
bool serves(const Plan& plan, const EngineRequest& request);

/// Picks the plans that are likely to be fastest, by the cost model and by short trials.
class Chooser {
 public:
  Chooser(kernel::Device& device, const kernel::BinaryCache& cache, FailureRecord& record)
      : device_{&device}, record_{&record}, meter_{device, cache} {}

  /// The types that could serve the request here. Throws Failure if there is none.
  [[nodiscard]] Types types_for(const EngineRequest& request) const;
  /// Those of them worth planning for. Where FP64 is fast nothing else can win.
  Types favourites(const Types& types);

  /// Up to `count` plans of each type, the likely fastest first.
  std::vector<RankedPlan> ranked(const EngineRequest& request, const Types& types,
                                 const Limits& limits, std::size_t count);
  /// The best of them, and if the test is long enough to repay timing, those that come near it.
  std::vector<Plan> candidates(const EngineRequest& request, const Types& types,
                               const Limits& limits);
  /// Fastest first, and those that fail last.
  std::vector<SharedBlueprint> by_speed(std::span<const Plan> plans, Exponent exponent);

 private:
  const Speeds& speeds(TransformType type);

  kernel::Device* device_;
  FailureRecord* record_;
  SpeedMeter meter_;
  std::map<TransformType, Speeds> speeds_;
};

}  // namespace lehmer::gpu
