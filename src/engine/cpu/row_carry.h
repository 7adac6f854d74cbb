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
};

struct Width {
  Pattern pattern;
  int half;
};

/// Exact for any number of units below 2^53 in size, and a width of at least 2. The digit is a
/// fraction of its base, which spares reading that.
LEHMER_INLINE arith::Split<Vector> split(const Vector& value, const Width& width) {
  Vector rounder{kRounder};
  Vector inverse_base = width.pattern.part(kInverseBase, width.half);
  if (width.half == 0) {  // Of a high word, only the carry is used.
    inverse_base = in_register(inverse_base);
  }
  Vector carry = fma(value, inverse_base, rounder) - rounder;
  return {fma(value, inverse_base, -carry), carry};
}

/// What the checks saw, lane by lane.
struct Findings {
  LargestSize round_off;
  Vector biased_bits{kRounder};  ///< Those of all coefficients with the rounder.
};

/// Whether the words stay in registers from one half of the carry step to the other.
template <int kRadix>
inline constexpr bool kHoldsWords = kForZen && kRadix <= 4;

/// The products of the weights of row and column.
template <int kRadix>
struct CommonWeights {
  alignas(Vector) double forward[kRadix][kMaxTileWidth];
  alignas(Vector) double inverse[kRadix][kMaxTileWidth];
};

using Sent = arith::CarriedPair<Vector>;

/// The two halves of the carry step, on the rows that are the legs of one butterfly.
template <int kRadix, bool kTripled>
class RowCarry {
 public:
  LEHMER_INLINE RowCarry(const Carry& job, std::size_t butterfly, CommonWeights<kRadix>& common)
      : cells_{job.tile + butterfly * job.pitch},
        leg_size_{job.rows / kRadix * job.pitch},
        patterns_{reinterpret_cast<const std::byte*>(job.patterns)},
        offsets_{job.pattern_offsets + butterfly * job.width * kRadix},
        common_{&common, kRereadsWeights ? disguised(&common) : &common} {
    const Weight* const weights = job.row_weights + butterfly * kRadix;
    for (std::size_t column = 0; column < job.width; column += kLanes) {
      Vector forward = load_unaligned(job.column_weights[0] + column);
      Vector inverse = load_unaligned(job.column_weights[1] + column);
      unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
        store(forward * Vector{weights[leg].forward}, &common.forward[leg][column]);
        store(inverse * Vector{weights[leg].inverse}, &common.inverse[leg][column]);
      });
    }
  }

  [[nodiscard]] LEHMER_INLINE double* cell(std::size_t column, int leg) const {
    return cells_ + column * kCellSize + leg * leg_size_;
  }

  /// Unweights, rounds and splits. Calls take(leg, Sent), with the carries that leave the pairs.
  template <class Take>
  LEHMER_INLINE void send(std::size_t column, Findings& findings, const Take& take) const {
    Cells<kRadix> x;
    unrolled<kRadix>(
        [&](auto leg) LEHMER_INLINE_LAMBDA { x[leg] = in_register(load_cell(cell(column, leg))); });
    x = dft<Direction::kInverse>(x);
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      Pattern words = pattern(column, leg);
      Cell w = weights<kInverseWeight>(column, leg, words);
      auto low = arith::round_product(x[leg].re, w.re, Vector{kRounder});
      auto high = arith::round_product(x[leg].im, w.im, Vector{kRounder});
      findings.round_off.see(low.error, high.error);
      findings.biased_bits = bitwise_or(findings.biased_bits, bitwise_or(low.biased, high.biased));
      Cell whole{low.negated, high.negated};
      if constexpr (kTripled) {  // Exact, for coefficients that pass the check of their range.
        whole = whole * Vector{3.0};
      }
      // The low word is split only once, when its carry has come. What it will pass on counts here
      // already, so that the high word ends in balance.
      Vector carry = split(fma(whole.re, words.part(kInverseBase, 0), whole.im), {words, 1}).carry;
      take(leg, Sent{{whole.re, fma(-carry, words.part(kHighBase, 0), whole.im)}, carry});
    });
  }

  /// Adds the carries, and weights. give(leg) is a Sent, with the carries that enter the pairs.
  template <class Give>
  LEHMER_INLINE void receive(std::size_t column, const Give& give) const {
    Cells<kRadix> x;
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      Sent sent = give(leg);
      auto pair = arith::carry_in<Vector, Width>(sent.words, sent.carry, {pattern(column, leg), 0});
      x[leg] = {pair.low, pair.high};
    });
    auto weights_of = [&](int leg) LEHMER_INLINE_LAMBDA {
      return weights<kForwardWeight>(column, leg, pattern(column, leg));
    };
    auto weighted = [&](int leg) LEHMER_INLINE_LAMBDA {
      Cell w = weights_of(leg);
      return Cell{x[leg].re * w.re, x[leg].im * w.im};
    };
    if constexpr (kRadix % 2 != 0) {
      unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { x[leg] = weighted(leg); });
      x = dft<Direction::kForward>(x);
    } else {
      x = arith::paired_dft<Fp64, kRadix>([&](int leg) LEHMER_INLINE_LAMBDA {
        Cell a = weighted(leg);
        Cell b = x[leg + kRadix / 2];
        Cell w = weights_of(leg + kRadix / 2);
        return Cells<2>{Cell{fma(b.re, w.re, a.re), fma(b.im, w.im, a.im)},
                        Cell{fma(-b.re, w.re, a.re), fma(-b.im, w.im, a.im)}};
      });
    }
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { store(x[leg], cell(column, leg)); });
  }

 private:
  /// As for a RereadTwiddle. It pays only where the loop reads little else.
  static constexpr bool kRereadsWeights = kHoldsWords<kRadix>;

  [[nodiscard]] LEHMER_INLINE Pattern pattern(std::size_t column, int leg) const {
    return {patterns_ + offsets_[column * kRadix + leg]};
  }

  /// Of the low and the high words.
  template <PatternPart kName>
  [[nodiscard]] LEHMER_INLINE Cell weights(std::size_t column, int leg, Pattern words) const {
    auto weight = [&](int half) LEHMER_INLINE_LAMBDA {
      const auto& common =
          kName == kForwardWeight ? common_[half]->forward : common_[half]->inverse;
      Vector part = words.part(kName, half);
      return (kRereadsWeights ? in_register(part) : part) * Vector{common[leg][column]};
    };
    return {weight(0), weight(1)};
  }

  double* cells_;
  std::size_t leg_size_;
  const std::byte* patterns_;
  const std::uint16_t* offsets_;
  const CommonWeights<kRadix>* common_[2];
};

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
