#include "engine/gpu/data_layout.h"

#include <algorithm>
#include <bit>

namespace lehmer::gpu {

DataLayout::DataLayout(const Plan& plan)
    : column_order_{plan.columns},
      middle_order_{plan.middle},
      first_rows_{plan.columns.length()},
      rows_{plan.row_count()},
      row_length_{plan.rows.length()},
      output_step_{first_rows_ / plan.columns.radices.back()},
      width_{plan.columns.lines},
      pairs_{plan.interleaved_pairs},
      factor_rows_{
          rows_ + 2 * (plan.type == TransformType::kFp64 ? 1 : rows_ >> std::countr_zero(rows_))} {}

std::uint32_t DataLayout::elements() const {
  return std::max(factor_rows_, pairs_ == 0 ? 0 : runs() * pairs_ * 2) * row_length_;
}

/// Row k is side 0 of pair k if 2 k is below the number of rows, else side 1 of pair rows - k.
U32 DataLayout::interleaved(const U32& pair, const U32& side, const U32& column) const {
  return pair / pairs_ * (2 * pairs_ * row_length_) + column / width_ * (2 * pairs_ * width_) +
         (pair % pairs_ * 2U + side) * width_ + column % width_;
}

kernel::Index DataLayout::in_column(const U32& column, const U32& output,
                                    std::uint32_t fixed) const {
  if (pairs_ == 0) {
    const std::uint32_t pitch = rows_ / first_rows_ * row_length_;
    return {output * pitch + column, fixed * pitch};
  }
  // The frequency is output + fixed - bias, and the bias is below the step.
  const std::uint32_t bias = column_order_.bias();
  if (fixed == 0) {
    const Bool upper = output < bias;
    return interleaved(select(upper, bias - output, output - bias),
                       kernel::convert<std::uint32_t>(upper), column);
  }
  if (2 * (fixed + output_step_ - 1 - bias) < rows_) {
    return {interleaved(output + (output_step_ - bias), 0U, column),
            2 * (fixed - output_step_) * row_length_};
  }
  if (2 * (fixed - bias) >= rows_) {
    return {interleaved(output_step_ + bias - output, 1U, column),
            2 * (rows_ - output_step_ - fixed) * row_length_};
  }
  return in_row(output + (fixed - bias), column, 0);
}

U32 DataLayout::run(const U32& number, const U32& first_column) const {
  return pairs_ == 0 ? in_column(first_column, number, 0).value()
                     : interleaved(number * pairs_, 0U, first_column);
}

kernel::Index DataLayout::in_row(const U32& frequency, const U32& column,
                                 std::uint32_t fixed) const {
  if (pairs_ == 0) {
    const U32 row = middle_order_
                        ? column_order_.output(frequency % first_rows_) * (rows_ / first_rows_) +
                              middle_order_->output(frequency / first_rows_)
                        : column_order_.output(frequency);
    return {row * row_length_ + column, fixed};
  }
  const Bool upper = frequency * 2U >= rows_;
  return {interleaved(select(upper, rows_ - frequency, frequency),
                      kernel::convert<std::uint32_t>(upper), column),
          2 * pairs_ * fixed};
}

}  // namespace lehmer::gpu
