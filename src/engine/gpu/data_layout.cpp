#include "engine/gpu/data_layout.h"

#include <algorithm>
#include <bit>

namespace lehmer::gpu {

DataLayout::DataLayout(const Plan& plan)
    : columns_{plan.columns},
      column_order_{plan.columns},
      middle_order_{plan.middle},
      rows_{plan.row_count()},
      row_length_{plan.rows.length()},
      output_step_{columns_.length() / columns_.radices.back()},
      factor_rows_{
          rows_ + 2 * (plan.type == TransformType::kFp64 ? 1 : rows_ >> std::countr_zero(rows_))} {}

std::uint32_t DataLayout::elements() const {
  return std::max(factor_rows_, is_paired() ? 2 * runs() : 0) * row_length_;
}

kernel::Index DataLayout::in_column(const U32& column, const U32& output, std::uint32_t j) const {
  if (is_paired()) {
    return in_row(output / 2U * (2 * columns_.radices.back()) + output % 2U, column, 0)
        .plus(2 * j * row_length_);
  }
  const std::uint32_t pitch = rows_ / columns_.length() * row_length_;
  return {output * pitch + column, j * output_step_ * pitch};
}

std::uint32_t DataLayout::runs() const {
  return is_paired() ? (output_step_ + 1) / 2 * columns_.radices.back() : columns_.length();
}

U32 DataLayout::run(const U32& number, const U32& first_column) const {
  return (is_paired() ? in_row(number * 2U, first_column, 0) : in_column(first_column, number, 0))
      .value();
}

kernel::Index DataLayout::in_row(const U32& row, const U32& column, std::uint32_t fixed) const {
  if (!is_paired()) {
    return {row * row_length_ + column, fixed};
  }
  const std::uint32_t width = columns_.lines;
  return {row / 2U * (2 * row_length_) + column / width * (2 * width) + row % 2U * width +
              column % width,
          2 * fixed};
}

template <class Int>
Int DataLayout::row_in_block(const Int& block, const Int& frequency) const {
  const std::vector<std::uint32_t>& radices = columns_.radices;
  Int rest = column_order_.output(frequency) / radices.front();
  Int butterfly = block;
  for (std::size_t stage = 1; stage + 1 < radices.size(); ++stage) {
    butterfly = butterfly * radices[stage] + rest % radices[stage];
    rest = rest / radices[stage];
  }
  const Int output = column_order_.paired_output(butterfly);
  return (output / 2U * radices.back() + rest) * 2U + output % 2U;
}

U32 DataLayout::row(const U32& frequency) const {
  if (is_paired()) {
    const U32 is_halfway = frequency / lone_step() % (columns_.radices.front() / lone_step());
    return row_in_block<U32>(is_halfway + 2 * column_order_.centre(0), frequency);
  }
  const std::uint32_t first_rows = columns_.length();
  return middle_order_ ? column_order_.output(frequency % first_rows) * (rows_ / first_rows) +
                             middle_order_->output(frequency / first_rows)
                       : column_order_.output(frequency);
}

std::vector<std::uint32_t> DataLayout::paired_frequencies() const {
  std::vector<std::uint32_t> frequencies(partner_pairs());
  for (std::uint32_t frequency = 0; frequency < rows_ && is_paired(); ++frequency) {
    const std::uint32_t first = column_order_.output(frequency) % columns_.radices.front();
    if (frequency % lone_step() != 0 && !column_order_.mirrors(first)) {
      frequencies.at(row_in_block(column_order_.block(first), frequency) / 2) = frequency;
    }
  }
  return frequencies;
}

}  // namespace lehmer::gpu
