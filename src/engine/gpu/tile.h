#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "engine/gpu/twiddles.h"
#include "kernel/group.h"

namespace lehmer::gpu {

using kernel::Group;
using kernel::Index;
using kernel::RawArray;

/// One pass's transform in one ring: its layout and its tables.
struct TileTransform {
  TileTransform(std::shared_ptr<const Ring> of_ring, const PassPlan& pass, PassKind kind,
                bool reads_all, const std::optional<Twist>& twist, Tables& tables);

  [[nodiscard]] std::uint32_t local_bytes() const { return layout.local_bytes(); }

  std::shared_ptr<const Ring> ring;
  TileLayout layout;
  bool tabled;  ///< As in Plan; always so for residues.
  Twiddles twiddles;
};

/// A local array of at least this size.
kernel::Array<std::int32_t> declare_local(Group& group, std::uint32_t bytes);

/// What one item does in one round of a stage.
struct Butterfly {
  std::size_t stage;
  std::uint32_t round;  ///< 0 in a loop.
  Index number;         ///< Among the stage's butterflies of one line.
  Bool active;  ///< An idle item has the indices of a busy one, so it may read but not write.
  Index address;
  U32 line;
  Index low;
  U32 output;  ///< In the last stage.
};

/// A TileTransform inside a kernel that is being traced. Passes bring the values of the first and
/// the last stage themselves, from global memory or from other work that is fused with them.
class Tile {
 public:
  /// `held_stage` is one whose items hold values from round to round, so that it cannot be a loop.
  Tile(Group& group, const TileTransform& transform, RawArray local, RawArray tables,
       std::optional<std::size_t> held_stage = {});

  [[nodiscard]] Group& group() const { return *group_; }
  [[nodiscard]] const Ring& ring() const { return *transform_->ring; }
  [[nodiscard]] const TileLayout& layout() const { return transform_->layout; }

  /// Whether the stage's rounds are a loop on the device. With dear products, unrolling gains
  /// little, and makes kernels that are slow to build and outgrow the instruction cache.
  [[nodiscard]] bool loops(std::size_t stage) const {
    return transform_->tabled && layout().rounds(stage) > 1 && held_stage_ != stage &&
           !layout().pass().halves;
  }

  /// One for each round.
  [[nodiscard]] std::vector<Butterfly> butterflies(std::size_t stage) const;
  /// Runs the body for each round. Idle items run it too where values stay in registers: in the
  /// carry step, and with PassPlan::halves.
  void for_each(std::size_t stage, const std::function<void(const Butterfly&)>& body) const;

  /// `line` counts only where an item takes all lines.
  [[nodiscard]] Elements read(const Butterfly& butterfly, Direction direction,
                              const Index& line = 0) const;
  void write(const Butterfly& butterfly, const Elements& values, Direction direction,
             const Index& line = 0) const;
  /// One value, in a stage whose items take all lines, and as a forward transform leaves it.
  [[nodiscard]] Element at(const Butterfly& butterfly, std::uint32_t j, std::uint32_t line) const;
  void put(const Butterfly& butterfly, std::uint32_t j, std::uint32_t line,
           const Element& value) const;

  /// From now on, the first stage's values lie as `turning` says for each butterfly.
  void turn(std::function<Turning(const Butterfly&)> turning) { turning_ = std::move(turning); }

  /// Reads the first round's Twiddles::common_twist now, for both transforms.
  void hold_twist(const U32& twist_row) const;
  /// With PassPlan::eager, starts reading the twiddles of the next transform.
  void read_ahead(Direction direction, const std::optional<U32>& twist_row = {}) const;
  /// Transforms and twiddles values that came from outside, then does the inner stages. After that,
  /// the last stage may read. `source` is called in active items only.
  void forward(const std::function<Elements(const Butterfly&)>& source,
               const std::optional<U32>& twist_row = {}) const;
  /// Once the last stage has written: the inner stages, then the first, whose values go to `sink`.
  void inverse(const std::function<void(const Butterfly&, Elements)>& sink,
               const std::optional<U32>& twist_row = {}) const;

 private:
  [[nodiscard]] Twiddling twiddles_after(const Butterfly& butterfly, Direction direction,
                                         const std::optional<U32>& twist_row) const;
  [[nodiscard]] Index slot(const Butterfly& butterfly, std::uint32_t j, const Index& line) const;
  /// Between the first stage's frequencies and its blocks, as PassOrder has them.
  [[nodiscard]] Elements reorder_blocks(const Elements& values, Direction direction) const;
  [[nodiscard]] Tightness after_stage(std::size_t stage, Direction direction) const;
  [[nodiscard]] std::function<void(const Butterfly&, Elements&)> fetch_and_exchange(
      std::size_t stage, std::optional<std::size_t> exchange, Direction direction,
      const std::optional<U32>& twist_row) const;
  void exchange_after(std::size_t stage, Direction direction) const;
  void exchange_halves(std::size_t stage, Direction direction) const;
  void meet_after(std::size_t stage) const;
  [[nodiscard]] std::size_t held_at(const Butterfly& butterfly, const Index& line) const;

  Group* group_;
  const TileTransform* transform_;
  RawArray local_;
  RawArray tables_;
  std::optional<std::size_t> held_stage_;
  std::function<Turning(const Butterfly&)> turning_;
  mutable std::optional<Element> held_twist_;
  /// By stage, until they are used.
  mutable std::map<std::size_t, Twiddling> read_ahead_;
  /// With PassPlan::halves, the item's values, by round and line.
  mutable std::map<std::size_t, Elements> held_;
};

}  // namespace lehmer::gpu
