#include "engine/cpu/word_tables.h"

#include <algorithm>
#include <cmath>

#include "arith/float_field.h"
#include "engine/cpu/stages.h"

namespace lehmer::cpu {
namespace {

using arith::Fp64;
using arith::WordLayout;

Weight weight_of(std::uint64_t word, WordLayout layout, Fp64::Exact divisor = 1) {
  const Fp64::Exact weight = Fp64::weight(layout.phase(word), layout.length);
  return {static_cast<double>(weight), static_cast<double>(1 / (weight * divisor))};
}

/// The sums of the phases of a row and a column at which a new pattern starts. A width changes
/// where the phase of its word or of the next one wraps.
std::vector<std::uint32_t> pattern_starts(WordLayout layout, std::size_t lanes) {
  std::vector<std::uint32_t> starts{0, layout.length};
  for (std::size_t word = 1; word <= 2 * lanes; ++word) {
    const std::uint32_t start = (layout.length - layout.phase(word)) % layout.length;
    starts.insert(starts.end(), {start, start + layout.length});
  }
  std::ranges::sort(starts);
  return starts;
}

void fill_pattern(WordLayout layout, std::size_t lanes, std::uint32_t start, double* pattern) {
  for (std::size_t word = 0; word < 2 * lanes; ++word) {
    const std::uint32_t phase = start + layout.phase(word);
    const auto wraps = static_cast<int>(phase / layout.length);
    const auto width = static_cast<int>(layout.small_width()) +
                       (phase % layout.length < layout.big_below() ? 1 : 0);
    const Weight weight = weight_of(word, layout);
    const auto part = [&](std::size_t name) -> double& {
      return pattern[(name + word % 2) * lanes + word / 2];
    };
    part(kInverseWeight) = std::ldexp(weight.inverse, wraps);
    part(kForwardWeight) = std::ldexp(weight.forward, (word % 2 == 0 ? width : 0) - wraps);
    part(kInverseBase) = std::ldexp(1.0, -width);
    if (word % 2 != 0) {
      pattern[kHighBase * lanes + word / 2] = std::ldexp(1.0, width);
    }
  }
}

}  // namespace

WordTables::WordTables(WordLayout layout, const Plan& plan)
    : lanes_{plan.lanes()},
      width_{plan.tile_width},
      radix_{static_cast<std::uint32_t>(plan.column_radices.front())},
      places_{input_places(plan.column_radices)},
      row_weights_(plan.rows()),
      offsets_(layout.length / plan.cell_size()),
      patterns_{(4 * lanes_ + 2) * kPatternVectors * lanes_} {
  const std::vector<std::uint32_t> starts = pattern_starts(layout, lanes_);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    fill_pattern(layout, lanes_, starts[i], patterns_.data() + i * kPatternVectors * lanes_);
  }
  const std::size_t rows = plan.rows();
  const std::size_t row_words = 2 * plan.columns();
  std::vector<std::uint32_t> row_phases;
  for (std::size_t row = 0; row < rows; ++row) {
    slots_.push_back(static_cast<std::uint32_t>(places_[row] % (rows / radix_) * radix_ +
                                                places_[row] / (rows / radix_)));
    row_weights_[slots_[row]] = weight_of(row * row_words, layout);
    row_phases.push_back(layout.phase(row * row_words));
  }
  // A product goes through three transforms.
  const Fp64::Exact gain = std::pow(gain_of(plan.column_radices) * gain_of(plan.row_radices) *
                                        gain_of({plan.kernels->product_radix}),
                                    3);
  for (std::size_t column = 0; column < row_words / (2 * lanes_); ++column) {
    const Weight weight = weight_of(column * 2 * lanes_, layout, gain * layout.length / 2);
    column_weights_[0].push_back(weight.forward * kCarryScale.forward);
    column_weights_[1].push_back(weight.inverse * kCarryScale.inverse);
    const std::uint32_t column_phase = layout.phase(column * 2 * lanes_);
    for (std::size_t row = 0; row < rows; ++row) {
      const auto started = std::ranges::count_if(
          starts, [&](std::uint32_t start) { return start <= row_phases[row] + column_phase; });
      offsets_[offset_index(column / width_, row, column % width_)] =
          static_cast<std::uint16_t>((started - 1) * kPatternVectors * lanes_ * sizeof(double));
    }
  }
  for (std::vector<double>& weights : column_weights_) {
    weights.resize(weights.size() + lanes_);
  }
}

Carry WordTables::carry_job(std::size_t tile, double* data, std::size_t pitch,
                            double* carries) const {
  return {
      .tile = data,
      .pitch = pitch,
      .rows = slots_.size(),
      .width = width_,
      .only_send = false,
      .row_weights = row_weights_.data(),
      .column_weights = {&column_weights_[0][tile * width_], &column_weights_[1][tile * width_]},
      .pattern_offsets = &offsets_[offset_index(tile, 0, 0)],
      .patterns = patterns_.data(),
      .carries = carries};
}

}  // namespace lehmer::cpu
