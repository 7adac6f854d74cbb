#pragma once

#include "engine/gpu/integer.h"
#include "engine/gpu/pass_order.h"
#include "kernel/array.h"

namespace lehmer::gpu {

/// Where a register's values lie in global memory, counted in elements. At rest, a register holds
/// the transform of each weighted column, so one damaged value spoils a whole column's round-off.
class DataLayout {
 public:
  explicit DataLayout(const Plan& plan);

  /// Enough for a register at rest, and for a factor.
  [[nodiscard]] std::uint32_t elements() const;

  /// For the column pass: output `output + fixed` of a column, where `output` is below the last
  /// stage's step and `fixed` is a multiple of it.
  [[nodiscard]] kernel::Index in_column(const U32& column, const U32& output,
                                        std::uint32_t fixed) const;
  /// A tile of columns lies in this many runs of elements; and where one of them starts.
  [[nodiscard]] std::uint32_t runs() const {
    return pairs_ == 0 ? first_rows_ : rows_ / 2 / pairs_ + 1;
  }
  [[nodiscard]] U32 run(const U32& number, const U32& first_column) const;
  /// For the row pass: the value at `column + fixed` in the row of a frequency, where `fixed` is a
  /// multiple of the first stage's stride.
  [[nodiscard]] kernel::Index in_row(const U32& frequency, const U32& column,
                                     std::uint32_t fixed) const;

 private:
  [[nodiscard]] U32 interleaved(const U32& pair, const U32& side, const U32& column) const;

  PassOrder column_order_;
  std::optional<PassOrder> middle_order_;
  std::uint32_t first_rows_;  ///< Of the column pass.
  std::uint32_t rows_;
  std::uint32_t row_length_;
  std::uint32_t output_step_;
  std::uint32_t width_;
  std::uint32_t pairs_;
  /// A factor holds a row that is its own partner twice. With residues there are more of those.
  std::uint32_t factor_rows_;
};

}  // namespace lehmer::gpu
