#pragma once

#include "arith/carry.h"
#include "engine/cpu/sweep_kernel.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

inline constexpr double kRounder = arith::kRounder<double> * kUnit;

/// The vectors that describe the words of one cell.
struct Pattern {
  const std::byte* data;

  [[nodiscard]] LEHMER_INLINE Vector part(PatternPart name, int half) const {
    return load(reinterpret_cast<const double*>(data) + (name + half) * kLanes);
  }
  /// Of the low and the high words, given that of their row and column.
  [[nodiscard]] LEHMER_INLINE Cell weights(PatternPart name, double common) const {
    return Cell{part(name, 0), part(name, 1)} * Vector{common};
  }
};

struct Width {
  Pattern pattern;
  int half;
};

/// Exact for any number of units below 2^53 in size, and a width of at least 2. The digit is a
/// fraction of its base, which spares reading that.
LEHMER_INLINE arith::Split<Vector> split(const Vector& value, const Width& width) {
  Vector rounder{kRounder};
  Vector inverse_base = in_register(width.pattern.part(kInverseBase, width.half));
  Vector carry = fma(value, inverse_base, rounder) - rounder;
  return {fma(value, inverse_base, -carry), carry};
}

/// What the checks saw, lane by lane.
struct Findings {
  LargestSize round_off;
  Vector biased_bits{kRounder};  ///< Those of all coefficients with the rounder.
};

template <int kRadix>
struct Scratch {
  /// In the order of the pairs, so that reading one place earlier hands each to the next pair.
  alignas(Vector) double carries[kRadix][(kMaxTileWidth + 1) * kLanes];
  /// The products of the weights of row and column.
  alignas(Vector) double forward_weights[kRadix][kMaxTileWidth];
  alignas(Vector) double inverse_weights[kRadix][kMaxTileWidth];
};

/// The carry step on the rows that are the legs of one butterfly. It is split in two loops over the
/// columns because a processor cannot overlap dependent chains as long as the whole step.
template <int kRadix, bool kTripled>
class RowCarry {
 public:
  LEHMER_INLINE RowCarry(const Carry& job, std::size_t butterfly, Scratch<kRadix>& scratch)
      : cells_{job.tile + butterfly * job.pitch},
        leg_size_{job.rows / kRadix * job.pitch},
        patterns_{reinterpret_cast<const std::byte*>(job.patterns)},
        offsets_{job.pattern_offsets + butterfly * job.width * kRadix},
        scratch_{scratch} {
    const Weight* const weights = job.row_weights + butterfly * kRadix;
    for (std::size_t column = 0; column < job.width; column += kLanes) {
      Vector forward = load_unaligned(job.column_weights[0] + column);
      Vector inverse = load_unaligned(job.column_weights[1] + column);
      unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
        store(forward * Vector{weights[leg].forward}, &scratch.forward_weights[leg][column]);
        store(inverse * Vector{weights[leg].inverse}, &scratch.inverse_weights[leg][column]);
      });
    }
  }

  /// The carry that enters a column; column `width` is the next tile's first.
  LEHMER_INLINE double& carry_into(std::size_t column, int leg) {
    return scratch_.carries[leg][(column + 1) * kLanes - 1];
  }

  /// Unweights, rounds and splits.
  template <bool kStoresWords>
  LEHMER_INLINE void send(std::size_t column, Findings& findings) {
    Cells<kRadix> x;
    unrolled<kRadix>(
        [&](auto leg) LEHMER_INLINE_LAMBDA { x[leg] = in_register(load_cell(cell(column, leg))); });
    x = dft<Direction::kInverse>(x);
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      Pattern words = pattern(column, leg);
      Cell weights = words.weights(kInverseWeight, scratch_.inverse_weights[leg][column]);
      auto low = arith::round_product(x[leg].re, weights.re, Vector{kRounder});
      auto high = arith::round_product(x[leg].im, weights.im, Vector{kRounder});
      findings.round_off.see(low.error, high.error);
      findings.biased_bits = bitwise_or(findings.biased_bits, bitwise_or(low.biased, high.biased));
      Cell whole{low.negated, high.negated};
      if constexpr (kTripled) {  // Exact, for coefficients that pass the check of their range.
        whole = whole * Vector{3.0};
      }
      // The low word is split only once, when its carry has come. What it will pass on counts here
      // already, so that the high word ends in balance.
      Vector carry = split(fma(whole.re, words.part(kInverseBase, 0), whole.im), {words, 1}).carry;
      if constexpr (kStoresWords) {
        store(Cell{whole.re, fma(-carry, words.part(kHighBase, 0), whole.im)}, cell(column, leg));
      }
      store(carry, &carry_into(column, leg) + 1);
    });
  }

  /// Adds the carries of the pairs before, and weights.
  LEHMER_INLINE void receive(std::size_t column) {
    Cells<kRadix> x;
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      Cell sent = load_cell(cell(column, leg));
      auto pair = arith::carry_in<Vector, Width>(
          {sent.re, sent.im}, load_unaligned(&carry_into(column, leg)), {pattern(column, leg), 0});
      x[leg] = {pair.low, pair.high};
    });
    auto weights = [&](int leg) LEHMER_INLINE_LAMBDA {
      return pattern(column, leg).weights(kForwardWeight, scratch_.forward_weights[leg][column]);
    };
    auto weighted = [&](int leg) LEHMER_INLINE_LAMBDA {
      Cell w = weights(leg);
      return Cell{x[leg].re * w.re, x[leg].im * w.im};
    };
    if constexpr (kRadix % 2 != 0) {
      unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { x[leg] = weighted(leg); });
      x = dft<Direction::kForward>(x);
    } else {
      x = arith::paired_dft<Fp64, kRadix>([&](int leg) LEHMER_INLINE_LAMBDA {
        Cell a = weighted(leg);
        Cell b = x[leg + kRadix / 2];
        Cell w = weights(leg + kRadix / 2);
        return Cells<2>{Cell{fma(b.re, w.re, a.re), fma(b.im, w.im, a.im)},
                        Cell{fma(-b.re, w.re, a.re), fma(-b.im, w.im, a.im)}};
      });
    }
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { store(x[leg], cell(column, leg)); });
  }

 private:
  [[nodiscard]] LEHMER_INLINE double* cell(std::size_t column, int leg) const {
    return cells_ + column * kCellSize + leg * leg_size_;
  }
  [[nodiscard]] LEHMER_INLINE Pattern pattern(std::size_t column, int leg) const {
    return {patterns_ + offsets_[column * kRadix + leg]};
  }

  double* cells_;
  std::size_t leg_size_;
  const std::byte* patterns_;
  const std::uint16_t* offsets_;
  Scratch<kRadix>& scratch_;
};

template <int kRadix, bool kTripled>
static CarryReport carry(const Carry& shared_job, Lookahead& ahead) {
  const Carry job = shared_job;
  Prefetcher<2 * kRadix> prefetcher{ahead};  // Each loop takes as long as two stages.
  Scratch<kRadix> scratch;
  Findings findings;
  for (std::size_t butterfly = 0; butterfly != job.rows / kRadix; ++butterfly) {
    RowCarry<kRadix, kTripled> rows{job, butterfly, scratch};
    double* const carries = job.carries + butterfly * kRadix;
    if (job.only_send) {
      rows.template send<false>(job.width - 1, findings);
    } else {
      unrolled<kRadix>([&](auto leg)
                           LEHMER_INLINE_LAMBDA { rows.carry_into(0, leg) = carries[leg]; });
      for (std::size_t column = 0; column != job.width; ++column) {
        prefetcher.step();
        rows.template send<true>(column, findings);
      }
      for (std::size_t column = 0; column != job.width; ++column) {
        prefetcher.step();
        rows.receive(column);
      }
    }
    unrolled<kRadix>([&](auto leg)
                         LEHMER_INLINE_LAMBDA { carries[leg] = rows.carry_into(job.width, leg); });
  }
  return {findings.round_off.value() / kUnit, all_within(findings.biased_bits, 2, 4)};
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
