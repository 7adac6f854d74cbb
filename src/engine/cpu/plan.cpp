#include "engine/cpu/plan.h"

#include <fmt/core.h>

namespace lehmer::cpu {
namespace {

/// On Zen 4, a stage takes up to five times as long if two of its legs lie within 256 bytes of a
/// multiple of 32 KiB apart. The distance counts doubles.
bool collides(std::size_t distance) {
  constexpr std::size_t kPeriod = (32 << 10) / sizeof(double);
  constexpr std::size_t kReach = 256 / sizeof(double);
  return distance > kReach && (distance + kReach) % kPeriod <= 2 * kReach;
}

bool legs_collide(const Radices& radices, std::size_t pitch) {
  std::size_t leg_rows = product_of(radices);
  for (const int radix : radices) {
    leg_rows /= radix;
    for (int legs = 1; legs < radix; ++legs) {
      if (collides(legs * leg_rows * pitch)) {
        return true;
      }
    }
  }
  return false;
}

std::string joined(const Radices& radices) {
  std::string text;
  for (const int radix : radices) {
    text += (text.empty() ? "" : "x") + std::to_string(radix);
  }
  return text;
}

}  // namespace

/// An odd number of tile rows, so that a tile spreads over all sets of the caches, and an odd
/// number of cells, so that the legs of a butterfly fall into different sets. That number
/// is the least without a collision. Legs that are 256 rows apart collide with any.
std::size_t Plan::pitch() const {
  constexpr std::size_t kMostPadding = 15;
  const std::size_t unpadded = (tiles() | 1U) * tile_row_size();
  for (std::size_t cells = 1; cells <= kMostPadding; cells += 2) {
    if (!legs_collide(column_radices, unpadded + cells * cell_size())) {
      return unpadded + cells * cell_size();
    }
  }
  return unpadded + cell_size();
}

std::string to_string(const Plan& plan) {
  return fmt::format("{}, columns {} by {}, rows {}x{}, {} thread{}", plan.kernels->name,
                     joined(plan.column_radices), plan.tile_width * plan.lanes(),
                     joined(plan.row_radices), plan.kernels->product_radix, plan.threads,
                     plan.threads == 1 ? "" : "s");
}

}  // namespace lehmer::cpu
