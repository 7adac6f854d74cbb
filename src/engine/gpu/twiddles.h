#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/gpu/tables.h"
#include "engine/gpu/tile_layout.h"

namespace lehmer::gpu {

/// The twiddles between two passes: position c of tile row i is multiplied by
/// root(frequencies[i] c, order) before the transform.
struct Twist {
  std::vector<std::uint32_t> frequencies;
  std::uint32_t order;
  RootScale scale{};
};

/// What the first stage's twiddles do for a Turn.
struct Turning {
  U32 steps;
  Element weight;  ///< The factor that the weights of the butterfly's values lack.
};

/// Multiplies the values of one butterfly. What it needs first from memory is already on its way.
using Twiddling = std::function<void(Elements&)>;

/// All products of a pass's transform that lie outside its butterflies.
///
/// Where products are cheap, a few entries are read and the rest multiplied out. Where they are
/// dear (`tabled`), every value gets one product for each stage, with an entry of its own.
class Twiddles {
 public:
  /// Which butterfly is asking.
  struct Site {
    std::size_t stage;
    kernel::Index number;  ///< Among the butterflies of one line.
    kernel::Index low;
    std::optional<U32> twist_row;
    std::optional<Turning> turning{};
    /// What `common_twist` gave, if it is at hand.
    std::optional<Element> common{};
  };

  Twiddles(const Ring& ring, const TileLayout& layout, bool tabled,
           const std::optional<Twist>& twist, Tables& tables);

  /// Whether the products between this stage and the next are the next one's, before its transform.
  [[nodiscard]] bool deferred(std::size_t stage) const { return stage == 0 && inner_ != 1; }

  /// Not tabled: the forward twist's factor for all values of a first-stage butterfly.
  [[nodiscard]] Element common_twist(const kernel::RawArray& tables, const Site& site) const;

  /// For the side of a butterfly that faces the positions, and for the side of the frequencies.
  [[nodiscard]] Twiddling before(const kernel::RawArray& tables, const Site& site,
                                 Direction direction) const;
  [[nodiscard]] Twiddling after(const kernel::RawArray& tables, const Site& site,
                                Direction direction) const;

 private:
  /// Value j of a butterfly gets the entry j `pitch` after the butterfly's first.
  struct Layer {
    RootTable table;
    std::uint32_t pitch = 0;
    /// The value whose entry is 1, if there is one. Those around it get its powers.
    std::optional<std::uint32_t> centre;
  };

  void add_twist(const TileLayout& layout, const Twist& twist, Tables& tables);
  [[nodiscard]] Twiddling read_all(const kernel::RawArray& tables, const Layer& layer,
                                   const kernel::Index& first, Direction direction) const;
  [[nodiscard]] Twiddling multiply_out(const kernel::RawArray& tables, const Layer& layer,
                                       std::uint32_t radix, const kernel::Index& first,
                                       const std::optional<Element>& common, Direction direction,
                                       const std::optional<Turning>& turning) const;

  const Ring* ring_;
  std::vector<std::uint32_t> radices_;
  bool tabled_;
  std::vector<Layer> stages_;
  Layer twist_;
  /// For a turned pass: root(power steps, radix), by power and then by steps.
  RootTable turns_;
  /// Not tabled: what all values of a first-stage butterfly share of the twist.
  RootTable common_twist_;
  /// Tabled: the twist of the positions below this comes before the first stage, and their share
  /// of that stage's twiddles after the second, which does the rest of both before its transform.
  /// So no table is nearly as large as the data.
  std::uint32_t inner_ = 1;
};

}  // namespace lehmer::gpu
