#include "engine/gpu/data_layout.h"

#include <algorithm>
#include <bit>

namespace lehmer::gpu {

DataLayout::DataLayout(const Plan& plan)
    : first_rows_{plan.columns.length()},
      rows_{plan.row_count()},
      row_length_{plan.rows.length()},
      frequency_step_{first_rows_ / plan.columns.radices.back()},
      width_{plan.columns.lines},
      pairs_{plan.interleaved_pairs},
      factor_rows_{
          rows_ + 2 * (plan.type == TransformType::kFp64 ? 1 : rows_ >> std::countr_zero(rows_))} {}

std::uint32_t DataLayout::elements() const {
  return std::max(factor_rows_, pairs_ == 0 ? 0 : (rows_ / 2 / pairs_ + 1) * pairs_ * 2) *
         row_length_;
}

/// Row k is side 0 of pair k if 2 k is below the number of rows, else side 1 of pair rows - k.
U32 DataLayout::interleaved(const U32& pair, const U32& side, const U32& column) const {
  return pair / pairs_ * (2 * pairs_ * row_length_) + column / width_ * (2 * pairs_ * width_) +
         (pair % pairs_ * 2U + side) * width_ + column % width_;
}

kernel::Index DataLayout::in_column(const U32& column, const U32& frequency,
                                    std::uint32_t fixed) const {
  if (pairs_ == 0) {
    const std::uint32_t pitch = rows_ / first_rows_ * row_length_;
    return {frequency * pitch + column, fixed * pitch};
  }
  if (2 * (fixed + frequency_step_ - 1) < rows_) {
    return {interleaved(frequency, 0U, column), 2 * fixed * row_length_};
  }
  if (2 * fixed >= rows_) {
    return {interleaved(frequency_step_ - frequency, 1U, column),
            2 * (rows_ - frequency_step_ - fixed) * row_length_};
  }
  return in_row(frequency + fixed, column, 0);
}

kernel::Index DataLayout::in_row(const U32& frequency, const U32& column,
                                 std::uint32_t fixed) const {
  if (pairs_ == 0) {
    const U32 row = rows_ == first_rows_
                        ? frequency
                        : frequency % first_rows_ * (rows_ / first_rows_) + frequency / first_rows_;
    return {row * row_length_ + column, fixed};
  }
  const Bool upper = frequency * 2U >= rows_;
  return {interleaved(select(upper, rows_ - frequency, frequency),
                      kernel::convert<std::uint32_t>(upper), column),
          2 * pairs_ * fixed};
}

}  // namespace lehmer::gpu
