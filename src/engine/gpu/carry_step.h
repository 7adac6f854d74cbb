#pragma once

#include <vector>

#include "engine/gpu/pass.h"
#include "engine/gpu/status.h"
#include "engine/gpu/tables.h"
#include "engine/gpu/turn.h"
#include "engine/gpu/twiddles.h"

namespace lehmer::gpu {

/// The sizes and tables that the carry step of a job needs. An item holds the pairs of one column
/// in `pairs` rows that lie `stride` apart.
struct CarryTables {
  CarryTables(const Job& job, Tables& tables);

  /// Offsets of the entries for each word of row 0, and the first of each of the first rows, by
  /// slot.
  struct Offsets {
    std::uint32_t by_column;
    std::uint32_t by_row;
  };

  /// How many 32-bit lanes hold an item's Carries.
  [[nodiscard]] std::uint32_t carry_lanes() const;

  bool triples = false;  ///< The step multiplies the number by 3.
  PassOrder order;
  std::uint32_t pairs;
  std::uint32_t stride;
  std::uint32_t word_limbs;
  std::uint32_t carry_limbs;
  Offsets phases{};
  std::vector<Offsets> weights;    ///< By ring.
  std::uint32_t turn_weights = 0;  ///< In a turned plan, by Turn::steps.
};

/// Limbs that hold a carry, nine standard deviations out.
std::uint32_t carry_limbs(TransformType type, arith::WordLayout words);

using Words = std::vector<Integer>;

/// What an item's pairs hand to the next column.
struct Carries {
  Words of_pairs;
  /// In a step that triples, -1, 0 or 1 from three times each high word. The receiver triples the
  /// carry itself, which could otherwise need another limb.
  std::vector<I32> of_tripling;

  [[nodiscard]] std::vector<I32> lanes() const;
  static Carries from_lanes(std::span<const I32> lanes, const CarryTables& sizes);
  /// Each place takes the carries that lay `lead` places after it, counted round.
  [[nodiscard]] Carries rotated(std::uint32_t lead) const;
};

/// The weights and widths of one item's words, and the steps between words and ring elements.
class ItemWords {
 public:
  ItemWords(const Job& job, const CarryTables& sizes, const kernel::RawArray& tables,
            const U32& column, const kernel::Index& slot, const U32& hidden_zero);
  /// With the pairs turned as suits the column that lies `line` before this one.
  ItemWords(const Job& job, const CarryTables& sizes, const U32& column, const kernel::Index& slot,
            std::uint32_t line);

  /// For turned pairs.
  [[nodiscard]] Turning turning(const kernel::RawArray& tables) const;
  /// Puts the carries of the item before, which holds `lines` columns, in this one's order.
  [[nodiscard]] Carries aligned(const Carries& carries, std::uint32_t lines) const;

  /// The coefficients, from each ring's inverse transform of a product or of a register at rest.
  [[nodiscard]] Words lift(const std::vector<Elements>& images, bool of_product,
                           Watch& watch) const;
  [[nodiscard]] Elements weigh(std::size_t ring, const Words& words) const;

  /// Turns coefficients into words, and returns each pair's carry.
  Carries carry_out(Words& words) const;
  void carry_in(Words& words, const Carries& carries) const;

  /// Subtracts the Lucas-Lehmer step's power of two, if it lies in these words.
  void subtract(kernel::Group& group, Words& words, const Briefing& briefing) const;

  /// The number of pair `i` among all pairs.
  [[nodiscard]] kernel::Index pair_index(std::uint32_t i) const;
  [[nodiscard]] const U32& column() const { return column_; }
  /// Where the item's first row lies in a tile, as PassOrder has it.
  [[nodiscard]] const U32& slot() const { return slot_; }
  /// The same for the item whose words come before this one's. Past the last column, a carry moves
  /// down one row.
  [[nodiscard]] U32 slot_before() const;
  [[nodiscard]] Bool is_first() const { return (column_ == 0U) & (slot_ == 0U); }

 private:
  /// In words, from the first of the turn.
  [[nodiscard]] std::uint64_t distance(std::uint32_t word) const;
  [[nodiscard]] std::uint32_t step_phase(std::uint32_t word) const;
  [[nodiscard]] WordWeight weight(std::size_t ring, std::uint32_t word) const;
  [[nodiscard]] Width width(std::uint32_t word) const;

  const Job* job_;
  const CarryTables* sizes_;
  U32 column_;
  U32 slot_;
  U32 row_;
  U32 hidden_zero_;
  std::optional<Turn> turn_;
  std::uint32_t line_ = 0;
  /// Of the two words of the first pair: phases as fractions of 2^32, and weights by ring.
  std::array<U32, 2> phases_;
  std::array<Elements, 2> item_weights_;
  /// Of low and of high words: bit k is set if the word that is k steps of phase on is a big one.
  std::array<U32, 2> big_words_;
};

/// All limbs of all words, and back.
std::vector<I32> to_limbs(const Words& words, std::uint32_t limbs);
Words from_limbs(std::span<const I32> values, std::uint32_t limbs);

}  // namespace lehmer::gpu
