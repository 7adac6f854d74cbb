#pragma once

#include "arith/carry.h"
#include "engine/cpu/sweep_kernel.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

struct Width {
  Vector base;
  Vector inverse_base;
};

/// Exact for any integer below 2^53 in size, and a width of at least 2.
LEHMER_INLINE arith::Split<Vector> split(const Vector& value, const Width& width) {
  const Vector rounder{arith::kRounder<double>};
  const Vector carry = fma(value, width.inverse_base, rounder) - rounder;
  return {fma(-carry, width.base, value), carry};
}

/// The vectors that describe the words of one cell.
struct Pattern {
  const double* data;

  [[nodiscard]] LEHMER_INLINE Vector part(PatternPart name, int half) const {
    return load(data + (2 * name + half) * kLanes);
  }
  [[nodiscard]] LEHMER_INLINE Width width(int half) const {
    return {part(kBase, half), part(kInverseBase, half)};
  }
};

/// What passes from the first half of the carry step to the second.
template <int kRadix>
struct Scratch {
  arith::WordPair<Vector> words[kMaxTileWidth][kRadix];
  /// In the order of the pairs, so that reading one place earlier hands each to the next pair.
  alignas(Vector) double carries[kRadix][(kMaxTileWidth + 1) * kLanes];
};

/// The carry step on the rows that are the legs of one butterfly. It is split in two loops over the
/// columns because a processor cannot overlap dependent chains as long as the whole step.
template <int kRadix>
class RowCarry {
 public:
  LEHMER_INLINE RowCarry(const Carry& job, std::size_t butterfly, Scratch<kRadix>& scratch)
      : job_{job},
        cells_{job.tile + butterfly * job.pitch},
        leg_size_{job.rows / kRadix * job.pitch},
        weights_{job.row_weights + butterfly * kRadix},
        numbers_{job.pattern_numbers + butterfly * job.width * kRadix},
        scratch_{scratch} {}

  /// The carry that enters a column; column `width` is the next tile's first.
  LEHMER_INLINE double& carry_into(std::size_t column, int leg) {
    return scratch_.carries[leg][(column + 1) * kLanes - 1];
  }

  /// Unweights, rounds and splits. Returns the sum of the squares of the coefficients, which for
  /// one operation per word bounds them all and keeps any NaN.
  LEHMER_INLINE Vector send(std::size_t column, Vector& round_off) {
    const Vector by_column = in_register(Vector{job_.column_weights[column].inverse});
    Cells<kRadix> x;
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { x[leg] = load_cell(cell(column, leg)); });
    x = dft<Direction::kInverse>(x);
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      const Pattern words = pattern(column, leg);
      const Vector weight = Vector{weights_[leg].inverse} * by_column;
      // Rounding the negative gives the coefficient itself as `negated`, at no cost.
      const auto low =
          arith::round_product<double>(-x[leg].re, weight * words.part(kInverseWeight, 0));
      const auto high =
          arith::round_product<double>(-x[leg].im, weight * words.part(kInverseWeight, 1));
      round_off = max(round_off, max(abs(low.error), abs(high.error)));
      x[leg] = {low.negated, high.negated};
    });
    Vector squares;
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      const auto [low, high] = x[leg];
      squares = fma(high, high, leg == 0 ? low * low : fma(low, low, squares));
    });
    if (job_.tripled) {  // Exact, for coefficients that pass the check of their range.
      unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { x[leg] = x[leg] * Vector{3.0}; });
    }
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      const Pattern words = pattern(column, leg);
      const auto [low, high] = x[leg];
      const auto out =
          arith::carry_out<Vector, Width>({low, high}, {words.width(0), words.width(1)});
      scratch_.words[column][leg].low = out.words.low;
      scratch_.words[column][leg].high = out.words.high;
      store(out.carry, &carry_into(column, leg) + 1);
    });
    return squares;
  }

  /// Adds the carries of the pairs before, and weights.
  LEHMER_INLINE void receive(std::size_t column) {
    const Vector by_column = in_register(Vector{job_.column_weights[column].forward});
    Cells<kRadix> x;
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      const Pattern words = pattern(column, leg);
      const Vector carry = load_unaligned(&carry_into(column, leg));
      const auto [low, high] = arith::carry_in(scratch_.words[column][leg], carry, words.width(0));
      const Vector weight = Vector{weights_[leg].forward} * by_column;
      x[leg] = {low * (weight * words.part(kForwardWeight, 0)),
                high * (weight * words.part(kForwardWeight, 1))};
    });
    x = dft<Direction::kForward>(x);
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { store(x[leg], cell(column, leg)); });
  }

 private:
  [[nodiscard]] LEHMER_INLINE double* cell(std::size_t column, int leg) const {
    return cells_ + column * kCellSize + leg * leg_size_;
  }
  [[nodiscard]] LEHMER_INLINE Pattern pattern(std::size_t column, int leg) const {
    return {job_.patterns + numbers_[column * kRadix + leg] * (kPatternParts * kCellSize)};
  }

  const Carry& job_;
  double* cells_;
  std::size_t leg_size_;
  const Weight* weights_;
  const std::uint8_t* numbers_;
  Scratch<kRadix>& scratch_;
};

template <int kRadix>
static CarryReport carry(const Carry& shared_job, Lookahead& ahead) {
  const Carry job = shared_job;
  Prefetcher prefetcher{ahead};
  Scratch<kRadix> scratch;
  Vector round_off{0.0};
  Vector largest{0.0};
  Vector total{0.0};  // A maximum may drop a NaN, but a sum cannot.
  for (std::size_t butterfly = 0; butterfly != job.rows / kRadix; ++butterfly) {
    RowCarry<kRadix> rows{job, butterfly, scratch};
    double* const carries = job.carries + butterfly * kRadix;
    unrolled<kRadix>([&](auto leg)
                         LEHMER_INLINE_LAMBDA { rows.carry_into(0, leg) = carries[leg]; });
    for (std::size_t column = job.only_send ? job.width - 1 : 0; column != job.width; ++column) {
      prefetcher.step();
      const Vector squares = rows.send(column, round_off);
      largest = max(largest, squares);
      total = total + squares;
    }
    for (std::size_t column = job.only_send ? job.width : 0; column != job.width; ++column) {
      rows.receive(column);
    }
    unrolled<kRadix>([&](auto leg)
                         LEHMER_INLINE_LAMBDA { carries[leg] = rows.carry_into(job.width, leg); });
  }
  return {largest_lane(round_off), largest_lane(largest) + 0 * sum_of_lanes(total)};
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
