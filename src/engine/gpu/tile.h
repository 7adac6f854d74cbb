#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/gpu/tables.h"
#include "engine/gpu/tile_layout.h"
#include "kernel/group.h"

namespace lehmer::gpu {

using kernel::Group;
using kernel::Index;
using kernel::RawArray;

/// The twiddles between two passes: position c of tile row i is multiplied by
/// root(frequencies[i] c, order) before the transform.
struct Twist {
  std::vector<std::uint32_t> frequencies;
  std::uint32_t order;
  RootScale scale{};
};

/// One pass's transform in one ring: its layout and its tables.
struct TileTransform {
  TileTransform(std::shared_ptr<const Ring> of_ring, const PassPlan& pass, bool joins_lines,
                bool reads_all, const std::optional<Twist>& twist, Tables& tables);

  [[nodiscard]] std::uint32_t local_bytes() const {
    return layout.elements() * ring->element_bytes();
  }

  std::shared_ptr<const Ring> ring;
  TileLayout layout;
  bool tabled;  ///< As in Plan; always so for residues.
  /// The first stage also applies RootScale::Kind::kResting: in the column pass, for residues.
  bool scales;
  std::vector<RootTable> twiddles;  ///< For each stage but the last.
  /// The twist, split by the first stage's digit and by the digits below it.
  RootTable twist_high;
  RootTable twist_low;
};

/// A local array of at least this size.
kernel::Array<std::int32_t> declare_local(Group& group, std::uint32_t bytes);

/// What one item does in one round of a stage.
struct Butterfly {
  std::size_t stage;
  std::uint32_t round;  ///< 0 in a loop.
  Index number;         ///< Among the butterflies of the stage.
  Bool active;  ///< An idle item has the indices of a busy one, so it may read but not write.
  Index address;
  U32 line;
  Index low;
  U32 frequency;  ///< In the last stage.
};

/// The table entries that a butterfly's twiddles are made of.
struct Twiddles {
  Elements low;   ///< Powers 1 and up.
  Elements high;  ///< Multiples of low.size() + 1.
  std::optional<Element> twist_low;
  std::optional<Element> zeroth;  ///< Where power 0 is not 1.
};

/// A TileTransform inside a kernel that is being traced. Passes bring the values of the first and
/// the last stage themselves, from global memory or from other work that is fused with them.
class Tile {
 public:
  /// `held_stage` is one whose items hold values from round to round, so that it cannot be a loop.
  Tile(Group& group, const TileTransform& transform, RawArray local, RawArray tables,
       std::optional<std::size_t> held_stage = {});

  [[nodiscard]] const Ring& ring() const { return *transform_->ring; }
  [[nodiscard]] const TileLayout& layout() const { return transform_->layout; }

  /// Whether the stage's rounds are a loop on the device. With dear products, unrolling gains
  /// little, and makes kernels that are slow to build and outgrow the instruction cache.
  [[nodiscard]] bool loops(std::size_t stage) const {
    return transform_->tabled && layout().rounds(stage) > 1 && held_stage_ != stage;
  }

  /// One for each round.
  [[nodiscard]] std::vector<Butterfly> butterflies(std::size_t stage) const;
  /// Runs the body for each round, in the items that are active.
  void for_each(std::size_t stage, const std::function<void(const Butterfly&)>& body) const;

  /// `line` counts only where an item takes all lines.
  [[nodiscard]] Index slot(const Butterfly& butterfly, std::uint32_t j,
                           std::uint32_t line = 0) const;
  [[nodiscard]] Elements read(const Butterfly& butterfly, Direction direction,
                              std::uint32_t line = 0) const;
  void write(const Butterfly& butterfly, const Elements& values, Direction direction,
             std::uint32_t line = 0) const;

  /// Transforms and twiddles values that came from outside, then does the inner stages. After that,
  /// the last stage may read. `source` is called in active items only.
  void forward(const std::function<Elements(const Butterfly&)>& source,
               const std::optional<U32>& twist_row = {}) const;
  /// Once the last stage has written: the inner stages, then the first, whose values go to `sink`.
  void inverse(const std::function<void(const Butterfly&, Elements)>& sink,
               const std::optional<U32>& twist_row = {}) const;

 private:
  [[nodiscard]] Twiddles fetch(const Butterfly& butterfly, Direction direction,
                               const std::optional<U32>& twist_row) const;
  [[nodiscard]] Twiddles fetch_powers(std::uint32_t count,
                                      const std::function<Element(std::uint32_t)>& entry) const;
  void apply(const Twiddles& twiddles, Elements& values) const;
  void twist(Elements& values, const std::optional<U32>& twist_row, Direction direction) const;
  void exchange_after(std::size_t stage) const;

  Group* group_;
  const TileTransform* transform_;
  RawArray local_;
  RawArray tables_;
  std::optional<std::size_t> held_stage_;
};

}  // namespace lehmer::gpu
