#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "engine/gpu/tile.h"

namespace lehmer::gpu {

struct GlobalAccess {
  Index index;
  Bool keep;  ///< Whether the cache should hold on to a value stored there.
};

/// Where value j of a butterfly lies in global memory.
using GlobalMap = std::function<GlobalAccess(const Butterfly&, std::uint32_t j)>;

/// A tile's place in global memory. Values go straight between it and the first or last stage.
class GlobalTile {
 public:
  GlobalTile(const Tile& tile, RawArray data, GlobalMap map, bool drops_reads)
      : tile_{&tile}, data_{data}, map_{std::move(map)}, drops_reads_{drops_reads} {}

  /// Gives the values of a butterfly.
  using Source = std::function<Elements(const Butterfly&)>;

  /// Unless the stage is a loop, asks at once for all the rounds that registers can hold, so that
  /// they travel together.
  [[nodiscard]] Source load(std::size_t stage) const;
  /// Waits for the kernel before, once the first address of that stage is worked out.
  void await_data(std::size_t stage) const;
  void store(const Butterfly& butterfly, const Elements& values) const;

  /// The last stage: of an inverse transform of loaded values, and of a forward one to memory.
  void start_inverse(const Source& source) const;
  void finish_forward() const;

  /// Asks the cache for a later task's tile, as PassPlan::prefetch says. It lies in `runs` runs of
  /// about a cache line, and `place` gives an element of one, from the task and the run's number.
  void prefetch(const U32& task, std::uint32_t tasks, std::uint32_t runs,
                const std::function<U32(const U32&, const U32&)>& place) const;

 private:
  const Tile* tile_;
  RawArray data_;
  GlobalMap map_;
  bool drops_reads_;  ///< As in Plan.
};

}  // namespace lehmer::gpu
