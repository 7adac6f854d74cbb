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

void twist(const double* source, const double* excess, std::size_t size, std::size_t blocks,
           double* target) {
  for (std::size_t first = 0; first != size; first += kCellSize) {
    Cell small = load_cell(excess + first);
    for (std::size_t at = first; at < blocks * size; at += size) {
      Cell root = in_register(load_cell(source + at));
      store(root + root * small, target + at);
    }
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

/// The last radix of a row is a multiple of the lanes.
template <int kRadix>
constexpr StageKernels kStage{
    kSweeps<kRadix, SweepKind::kTwiddled>, kSweeps<kRadix, SweepKind::kSwapping>,
    kSweeps<kRadix, kRadix % kLanes == 0 ? SweepKind::kLast : SweepKind::kTwiddled>,
    kSweeps<kRadix, SweepKind::kPlain>};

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
    .family = kFamily,
    .lanes = kLanes,
    .product_radix = kProductRadix,
    .fused = kFused,
    .cached_size = kCachedSize,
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
    .carries = {{{}, carries<1>(), {}, carries<3>(), carries<4>(), {}, {}, {}, carries<8>()}},
    .twist = twist,
    .combine = combine,
};

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
