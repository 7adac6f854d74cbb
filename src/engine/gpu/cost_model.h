#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/gpu/plan.h"
#include "kernel/device.h"

namespace lehmer::gpu {

/// What the planner may use of a device.
struct Limits {
  std::uint32_t units;
  std::uint32_t items;
  std::uint32_t local_bytes;
  std::uint32_t local_bytes_per_unit;
  std::uint32_t registers_per_unit;
  std::uint64_t cache_bytes;
  std::uint32_t largest_radix = kRadices.back();
  bool fused = true;
  kernel::Features features{};

  bool operator==(const Limits&) const = default;
};

/// All that the device has, with typical figures where its driver gives none.
Limits limits_of(const kernel::DeviceInfo& device, kernel::Features features);

/// What the cost of a ring's pass depends on. Times count FP64 operations of an H100's unit.
struct RingCost {
  std::uint32_t element_bytes = 16;
  double sum = 1;
  /// What a real product takes beyond a sum; 0 where the two fuse.
  double product = 0;

  /// Of one transform of this radix, and of one complex product.
  [[nodiscard]] double dft(std::uint32_t radix) const;
  [[nodiscard]] double multiplication() const { return 4 * (sum + product); }
};

/// As on an H100.
RingCost nominal_cost(FieldKind field);

/// The work that passes are planned for.
struct Workload {
  std::uint32_t pairs;
  std::vector<RingCost> rings;
  std::uint32_t word_limbs = 1;
  std::uint32_t carry_limbs = 1;
  /// How many times longer a unit takes for a byte of global memory than an H100's does.
  double memory = 1;

  /// Whether products are dearer than reading every twiddle.
  [[nodiscard]] bool tabled() const;
};

/// A pass's time is a weighted sum of these terms; benchmarks/fit_cost_model.py finds the weights.
using CostTerms = std::array<double, 18>;

struct PassCost {
  /// How many groups of the pass fit on a compute unit and have work to do; 0 if none fits.
  std::uint32_t resident = 0;
  /// Whether an item has registers to spare for PassPlan::eager.
  bool has_room = false;
  CostTerms terms{};

  [[nodiscard]] double microseconds() const;
};

/// One tile's work, in subgroup instructions, and what it needs.
struct TileWork {
  double arithmetic = 0;
  double local = 0;
  double serial = 0;
  double barriers = 0;
  double bytes = 0;  ///< Of each pair.
  double registers = 0;
  std::uint32_t local_bytes = 0;
};

/// With `exact_layout` the padding and the bank conflicts are simulated, which is a thousand times
/// slower than estimating them.
TileWork tile_work(PassKind kind, const PassPlan& pass, const Workload& work, bool exact_layout);

/// The cost with at most `pass.resident` groups on a unit.
PassCost estimate(PassKind kind, const PassPlan& pass, const TileWork& tile, const Workload& work,
                  const Limits& limits);

}  // namespace lehmer::gpu
