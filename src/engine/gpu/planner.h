#pragma once

#include <span>
#include <vector>

#include "engine/gpu/cost_model.h"

namespace lehmer::gpu {

/// Raise it when other plans become the best, so that remembered choices are made again.
inline constexpr int kPlannerEdition = 3;

struct RankedPlan {
  Plan plan;
  double microseconds;  ///< As the cost model predicts .
};

/// How fast a device is at one transform type.
struct Speeds {
  TransformType type;
  std::vector<RingCost> rings;
  double memory = 1;  ///< As in Workload.
};

/// As on an H100.
Speeds nominal_speeds(TransformType type);

/// What a squaring of this length has to do.
Workload workload_of(const Speeds& speeds, std::uint32_t length, std::uint32_t exponent);

/// Up to `count` plans of the given lengths that fit the limits, the likely fastest first, each for
/// a matrix of another shape. `lengths` ascend; those far above the first that works are ignored.
std::vector<RankedPlan> rank_plans(const Speeds& speeds, std::span<const std::uint32_t> lengths,
                                   std::uint32_t exponent, const Limits& limits, std::size_t count);

}  // namespace lehmer::gpu
