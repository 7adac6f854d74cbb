#pragma once

#include <functional>
#include <vector>

#include "engine/gpu/tile.h"

namespace lehmer::gpu {

struct GlobalAccess {
  Index index;
  Bool keep;  ///< Whether the cache should hold on to the value.
};

/// Where value j of a butterfly of a task lies in global memory.
using GlobalMap = std::function<GlobalAccess(const U32& task, const Butterfly&, std::uint32_t j)>;

/// Moves tiles between global memory and the one stage of a pass that touches it. An item stages
/// only values that it will read itself, so prefetching needs no barrier.
class TileFeed {
 public:
  TileFeed(Group& group, const Tile& tile, std::size_t stage, RawArray data, GlobalMap map,
           Feed feed, std::uint32_t tasks);

  /// Runs the body for each of this group's tasks.
  void for_each_task(const std::function<void(const U32& task)>& body);

  /// Asks for all of a task's values, so that they travel together.
  void begin(const U32& task);
  /// Begins a task that only stores.
  void begin_output(const U32& task) { task_ = task; }
  [[nodiscard]] Elements take(const Butterfly& butterfly) const;
  /// Call when the butterfly's slots in the tile have been read for the last time in this task.
  void release(const Butterfly& butterfly) const;
  void store(const Butterfly& butterfly, const Elements& values) const;

  /// The last stage of an inverse transform from global memory, and of a forward one to it.
  void load_last_stage() const;
  void store_last_stage() const;

 private:
  [[nodiscard]] bool prefetches() const { return feed_ == Feed::kLate || feed_ == Feed::kEarly; }
  [[nodiscard]] Index staging_slot(const Butterfly& butterfly, std::uint32_t j) const;
  void prefetch(const U32& task, const Butterfly& butterfly) const;

  Group* group_;
  const Tile* tile_;
  std::size_t stage_;
  RawArray data_;
  GlobalMap map_;
  Feed feed_;
  std::uint32_t tasks_;
  RawArray staging_;
  U32 task_;
  std::vector<Elements> loaded_;  ///< By round.
};

/// The bytes of local memory that a feed needs beside its tile.
std::uint32_t staging_bytes(const PassPlan& pass, std::uint32_t element_bytes);

/// A local array of at least this size.
kernel::Array<std::int32_t> declare_local(Group& group, std::uint32_t bytes);

}  // namespace lehmer::gpu
