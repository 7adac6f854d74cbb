#pragma once

#include <span>
#include <vector>

#include "engine/gpu/cost_model.h"

namespace lehmer::gpu {

struct RankedPlan {
  Plan plan;
  double microseconds;  ///< As the cost model predicts for an H100.
};

/// What a squaring of this type and length has to do.
Workload workload_of(const Transform& transform, std::uint32_t exponent,
                     const std::vector<RingCost>& rings);

/// Up to `count` plans of the given lengths that fit the limits, the likely fastest first, each for
/// a matrix of another shape. `lengths` ascend; those far above the first that works are ignored.
std::vector<RankedPlan> rank_plans(TransformType type, std::span<const std::uint32_t> lengths,
                                   std::uint32_t exponent, const std::vector<RingCost>& rings,
                                   const Limits& limits, std::size_t count);

}  // namespace lehmer::gpu
