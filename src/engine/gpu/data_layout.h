#pragma once

#include "engine/gpu/integer.h"
#include "engine/gpu/pass_order.h"
#include "kernel/array.h"

namespace lehmer::gpu {

/// Where a register's values lie in global memory, counted in elements. At rest, a register holds
/// the transform of each weighted column, so one damaged value spoils a whole column's round-off.
///
/// After a paired column pass, rows 2 n and 2 n + 1 take turns, a tile's width at a time.
class DataLayout {
 public:
  explicit DataLayout(const Plan& plan);

  /// Enough for a register at rest, and for a factor.
  [[nodiscard]] std::uint32_t elements() const;

  /// For the column pass: value j of the last-stage butterfly that has this TileLayout::output.
  [[nodiscard]] kernel::Index in_column(const U32& column, const U32& output,
                                        std::uint32_t j) const;
  /// A tile of columns lies in this many runs of elements; and where one of them starts.
  [[nodiscard]] std::uint32_t runs() const;
  [[nodiscard]] U32 run(const U32& number, const U32& first_column) const;

  /// For the row pass: the value at `column + fixed`, where `fixed` is a multiple of the first
  /// stage's stride.
  [[nodiscard]] kernel::Index in_row(const U32& row, const U32& column, std::uint32_t fixed) const;
  /// The row of a frequency. In a paired layout that must be a multiple of lone_step().
  [[nodiscard]] U32 row(const U32& frequency) const;

  [[nodiscard]] bool is_paired() const { return columns_.paired; }
  /// So many of the first pairs of rows hold a frequency, and the conjugate of its opposite.
  [[nodiscard]] std::uint32_t partner_pairs() const {
    return is_paired() ? column_order_.centre(0) * (rows_ / columns_.radices.front()) : 0;
  }
  /// That frequency, for each of them.
  [[nodiscard]] std::vector<std::uint32_t> paired_frequencies() const;
  /// The other rows, which lie apart from their partners, have the multiples of this.
  [[nodiscard]] std::uint32_t lone_step() const {
    const std::uint32_t radix = columns_.radices.front();
    return !is_paired() ? 1 : radix % 2 == 0 ? radix / 2 : radix;
  }

 private:
  template <class Int>
  [[nodiscard]] Int row_in_block(const Int& block, const Int& frequency) const;

  PassPlan columns_;
  PassOrder column_order_;
  std::optional<PassOrder> middle_order_;
  std::uint32_t rows_;
  std::uint32_t row_length_;
  std::uint32_t output_step_;
  /// A factor holds a row that is its own partner twice. With residues there are more of those.
  std::uint32_t factor_rows_;
};

}  // namespace lehmer::gpu
