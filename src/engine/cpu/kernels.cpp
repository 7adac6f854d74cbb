// Compiled once for each instruction set. Nothing here may leave an inline function of another
// namespace out of line: the linker could hand that copy to a processor that cannot run it.

// Ordering the operations before registers are given out makes odd radices 15% faster.
#ifndef __clang__
#pragma GCC optimize("schedule-insns", "sched-pressure", "fp-contract=off")
#endif

#include "engine/cpu/kernels.h"

#include "arith/carry.h"
#include "arith/dft.h"
#include "arith/float_field.h"
#include "arith/pointwise.h"
#include "engine/cpu/vector.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

struct Width {
  Vector base;
  Vector inverse_base;
};

/// Exact for any integer below 2^52 in size.
LEHMER_INLINE arith::Split<Vector> split(const Vector& value, const Width& width) {
  const Vector rounder{arith::kRounder<double>};
  const Vector carry = fma(value, width.inverse_base, rounder) - rounder;
  return {fma(-carry, width.base, value), carry};
}

namespace {

using arith::Direction;
using arith::Fp64;
using arith::unrolled;

template <int kCount>
using Cells = arith::Values<Vector, kCount>;

/// Up to this radix, the twiddles of a block fit in registers beside a butterfly.
constexpr int kHeldRadix = kRegisters == 16 ? 4 : 6;

constexpr std::size_t kLine = kCacheLine / sizeof(double);

/// Keeps the hot part of a Lookahead in registers.
class Prefetcher {
 public:
  LEHMER_INLINE explicit Prefetcher(Lookahead& state)
      : state_{state}, next_{state.next}, piece_end_{state.piece_end} {}
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  LEHMER_INLINE ~Prefetcher() {
    state_.next = next_;
    state_.piece_end = piece_end_;
  }

  /// Asks for two cells.
  LEHMER_INLINE void step() {
    if (next_ == piece_end_) {
      if (state_.later_pieces == 0) {
        return;
      }
      --state_.later_pieces;
      piece_end_ += state_.pitch;
      next_ = piece_end_ - state_.piece_size;
    }
    constexpr int kSecondLevel = 2;
    unrolled<2 * kCellSize / kLine>([&](auto line) LEHMER_INLINE_LAMBDA {
      __builtin_prefetch(next_ + line * kLine, 0, kSecondLevel);
    });
    next_ += 2 * kCellSize;
  }

 private:
  Lookahead& state_;
  const double* next_;
  const double* piece_end_;
};

LEHMER_INLINE void prefetch_cell(const double* cell) {
  for (std::size_t line = 0; line < kCellSize; line += kLine) {
    __builtin_prefetch(cell + line);
  }
}

LEHMER_INLINE Cell broadcast(const Twiddles& twiddles, int leg) {
  return {Vector{twiddles.re[leg]}, Vector{twiddles.im[leg]}};
}

template <Direction kDirection, std::size_t kRadix>
LEHMER_INLINE Cells<kRadix> dft(const std::array<Cell, kRadix>& x) {
  if constexpr (kRadix == 1) {
    return x;
  } else {
    return arith::dft<Fp64, kDirection>(x);
  }
}

/// Splits a polynomial modulo z^(radix n) - w^radix into its remainders modulo the factors
/// z^n - w root(leg, radix), or joins them. `twiddle(leg)` is w^leg.
template <Direction kDirection, int kRadix, class Read, class Twiddle, class Write>
LEHMER_INLINE void butterfly(const Read& read, const Twiddle& twiddle, const Write& write) {
  constexpr bool kForward = kDirection == Direction::kForward;
  Cells<kRadix> x;
  unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    x[leg] = kForward && leg > 0 ? read(leg) * twiddle(leg) : read(leg);
  });
  x = dft<kDirection>(x);
  unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    write(leg, !kForward && leg > 0 ? x[leg] * conjugate(twiddle(leg)) : x[leg]);
  });
}

template <Direction kDirection, int kRadix, bool kLastOfColumn>
void run_sweep(const Sweep& shared_sweep, Lookahead& ahead) {
  const Sweep sweep = shared_sweep;
  const auto conjugated = [](int leg, Direction side) LEHMER_INLINE_LAMBDA {
    return kLastOfColumn && kDirection == side && leg >= kRadix - kRadix / 2;
  };
  Prefetcher prefetcher{ahead};
  const std::size_t block_stride = kRadix * sweep.leg_stride;
  double* block = sweep.data;
  for (const Twiddles* twiddles = sweep.twiddles; twiddles != sweep.twiddles + sweep.blocks;
       ++twiddles, block += block_stride) {
    Cells<kRadix> held;
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { held[leg] = broadcast(*twiddles, leg); });
    double* cell = block;
    double* piece_end = block + sweep.piece_size;
    for (std::size_t left = sweep.pieces * (sweep.piece_size / kCellSize); left != 0; --left) {
      prefetcher.step();
      butterfly<kDirection, kRadix>(
          [&](int leg) LEHMER_INLINE_LAMBDA {
            if constexpr (kLastOfColumn && kDirection == Direction::kInverse) {
              prefetch_cell(cell + leg * sweep.leg_stride + block_stride);
            }
            const Cell value = load_cell(cell + leg * sweep.leg_stride);
            return conjugated(leg, Direction::kInverse) ? conjugate(value) : value;
          },
          [&](int leg) LEHMER_INLINE_LAMBDA {
            return kRadix <= kHeldRadix ? held[leg] : broadcast(*twiddles, leg);
          },
          [&](int leg, const Cell& value) LEHMER_INLINE_LAMBDA {
            store(conjugated(leg, Direction::kForward) ? conjugate(value) : value,
                  cell + leg * sweep.leg_stride);
          });
      cell += kCellSize;
      if (!kLastOfColumn && cell == piece_end) {
        piece_end += sweep.pitch;
        cell = piece_end - sweep.piece_size;
      }
    }
  }
}

using Group = Cells<kProductRadix>;

/// Where the cell lies that, once transposed, is this leg of every block of a group.
constexpr std::size_t group_offset(int leg) {
  return leg % kLanes * 2 * kProductRadix + leg / kLanes * kCellSize;
}

LEHMER_INLINE Group finish_forward(const double* source, const Group& twiddles) {
  Group x;
  unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
    x[leg] = in_register(load_cell(source + group_offset(leg)));
  });
  transpose(x);
  butterfly<Direction::kForward, kProductRadix>(
      [&](int leg) LEHMER_INLINE_LAMBDA { return x[leg]; },
      [&](int leg) LEHMER_INLINE_LAMBDA { return twiddles[leg]; },
      [&](int leg, const Cell& value) LEHMER_INLINE_LAMBDA { x[leg] = value; });
  return x;
}

LEHMER_INLINE void start_inverse(Group x, const Group& twiddles, double* target) {
  butterfly<Direction::kInverse, kProductRadix>(
      [&](int leg) LEHMER_INLINE_LAMBDA { return x[leg]; },
      [&](int leg) LEHMER_INLINE_LAMBDA { return twiddles[leg]; },
      [&](int leg, const Cell& value) LEHMER_INLINE_LAMBDA { x[leg] = value; });
  transpose(x);
  unrolled<kProductRadix>([&](auto leg)
                              LEHMER_INLINE_LAMBDA { store(x[leg], target + group_offset(leg)); });
}

template <bool kSquare>
void product(const Product& job, Lookahead& ahead) {
  Prefetcher prefetcher{ahead};
  for (std::size_t group = 0; group != job.groups; ++group) {
    const std::size_t at = group * kProductRadix * kCellSize;
    Group twiddles;
    unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      twiddles[leg] = in_register(load_cell(job.lane_twiddles + leg * kCellSize)) *
                      broadcast(job.group_twiddles[group], leg);
    });
    std::array<Group, kSquare ? 2 : 4> x;
    for (std::size_t row = 0; row != x.size(); ++row) {
      prefetcher.step();
      x[row] = finish_forward((row < 2 ? job.rows[row] : job.factor_rows[row - 2]) + at, twiddles);
    }
    const Cell quarter_root = twiddles[1] * Vector{0.25};
    unrolled<kProductRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      const Cell factor =
          arith::pair_factor<Fp64>(arith::rotate<Fp64, leg, kProductRadix>(quarter_root));
      arith::Partners<Vector> pair{x[0][leg], x[1][leg]};
      if constexpr (kSquare) {
        pair = square_partners(pair, factor);
      } else {
        pair = multiply_partners(pair, {x[2][leg], x[3][leg]}, factor);
      }
      x[0][leg] = pair.x;
      x[1][leg] = pair.y;
    });
    for (std::size_t row = 0; row != 2; ++row) {
      prefetcher.step();
      start_inverse(x[row], twiddles, job.rows[row] + at);
    }
  }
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
      const auto low =
          arith::round_product<double>(-x[leg].re, weight * words.part(kInverseWeight, 0));
      const auto high =
          arith::round_product<double>(-x[leg].im, weight * words.part(kInverseWeight, 1));
      round_off = max(round_off, max(abs(low.error), abs(high.error)));
      x[leg] = {low.negated, high.negated};
    });
    Vector squares;
    unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA {
      const Pattern words = pattern(column, leg);
      const auto [low, high] = x[leg];
      squares = fma(high, high, leg == 0 ? low * low : fma(low, low, squares));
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
CarryReport carry(const Carry& shared_job, Lookahead& ahead) {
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

void twist(const Twiddles* source, const Twiddles& excess, std::size_t count, Twiddles* target) {
  for (int leg = 0; leg < kMaxRadix; leg += kLanes) {
    const Cell small{load(excess.re + leg), load(excess.im + leg)};
    for (std::size_t i = 0; i != count; ++i) {
      const Cell root{load(source[i].re + leg), load(source[i].im + leg)};
      const Cell twisted = root + root * small;
      store(twisted.re, target[i].re + leg);
      store(twisted.im, target[i].im + leg);
    }
  }
}

void conjugate_all(const double* source, std::size_t count, double* target) {
  for (std::size_t i = 0; i != count; i += kCellSize) {
    store(conjugate(load_cell(source + i)), target + i);
  }
}

void combine(double* target, double a, const double* source, double b, std::size_t count) {
  for (std::size_t i = 0; i != count; i += kLanes) {
    store(fma(load(target + i), Vector{a}, load(source + i) * Vector{b}), target + i);
  }
}

template <int kRadix>
constexpr StageKernels kStage{
    run_sweep<Direction::kForward, kRadix, false>, run_sweep<Direction::kInverse, kRadix, false>,
    run_sweep<Direction::kForward, kRadix, true>, run_sweep<Direction::kInverse, kRadix, true>};

}  // namespace

extern const Kernels kKernels;
constinit const Kernels kKernels{
    .name = LEHMER_CPU_NAME,
    .lanes = kLanes,
    .fused = kFused,
    .stages = {{{},
                kStage<1>,
                kStage<2>,
                kStage<3>,
                kStage<4>,
                kStage<5>,
                kStage<6>,
                kStage<7>,
                kStage<8>}},
    .square = product<true>,
    .multiply = product<false>,
    .carry = carry<kCarryRadix>,
    .carry_alone = carry<1>,
    .twist = twist,
    .conjugate = conjugate_all,
    .combine = combine,
};

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
