// Compiled once for each instruction set. Nothing here may leave an inline function of another
// namespace out of line: the linker could hand that copy to a processor that cannot run it.
// Locals that hold vectors are not const: g++ 12 would leave copies of them on the stack.

// Ordering the operations before registers are given out makes odd radices 15% faster.
#ifndef __clang__
#pragma GCC optimize("schedule-insns", "sched-pressure", "fp-contract=off")
#endif

#include "engine/cpu/kernels.h"

#include "engine/cpu/carry_kernel.h"
#include "engine/cpu/product_kernel.h"
#include "engine/cpu/sweep_kernel.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

namespace {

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

template <int kRadix, SweepKind kKind>
constexpr SweepKernels kSweeps{run_sweep<Direction::kForward, kRadix, kKind>,
                               run_sweep<Direction::kInverse, kRadix, kKind>};

/// An even radix is plain only in the rare columns whose first radix is 1.
template <int kRadix>
constexpr StageKernels kStage{
    kSweeps<kRadix, SweepKind::kTwiddled>, kSweeps<kRadix, SweepKind::kLast>,
    kSweeps<kRadix, kRadix % 2 != 0 ? SweepKind::kPlain : SweepKind::kTwiddled>};

template <int kRadix>
constexpr std::array<CarryKernel, 2> carries() {
  if constexpr (kRadix <= kRoomyRadix) {
    return {carry<kRadix, false>, carry<kRadix, true>};
  } else {
    return {};
  }
}

}  // namespace

extern const Kernels kKernels;
constinit const Kernels kKernels{
    .name = LEHMER_CPU_NAME,
    .lanes = kLanes,
    .product_radix = kProductRadix,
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
    .products = {product<0>, product<1>, product<2>},
    .finish = finish,
    .carries = {{{}, carries<1>(), {}, {}, carries<4>(), {}, {}, {}, carries<8>()}},
    .twist = twist,
    .conjugate = conjugate_all,
    .combine = combine,
};

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
