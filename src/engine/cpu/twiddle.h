#pragma once

#include "engine/cpu/kernels.h"
#include "engine/cpu/vector.h"

/// Reading the twiddles of a block, which are the same in all lanes.
namespace lehmer::cpu::LEHMER_CPU_TARGET {

template <int kRadix>
inline constexpr std::size_t kTwiddlesSize = twiddles_size(kRadix, kLanes);

LEHMER_INLINE Cell broadcast(const double* twiddles, int leg) {
  const double* const re = twiddles + leg / kLanes * kCellSize + leg % kLanes;
  return {Vector{re[0]}, Vector{re[kLanes]}};
}

/// A twiddle that is read once for each part of a product. The compiler then makes the broadcasts
/// part of the multiplications, where they cost Zen nothing.
struct RereadTwiddle {
  Cell for_re;
  Cell for_im;
};

LEHMER_INLINE Cell operator*(const Cell& value, const RereadTwiddle& twiddle) {
  return {(value * twiddle.for_re).re, (value * twiddle.for_im).im};
}

LEHMER_INLINE Cell times_conjugate(const Cell& value, const RereadTwiddle& twiddle) {
  return {times_conjugate(value, twiddle.for_re).re, times_conjugate(value, twiddle.for_im).im};
}

/// Gives the twiddle of each leg, for one butterfly that holds none in registers.
LEHMER_INLINE auto fleeting_twiddles(const double* twiddles) {
  if constexpr (kForZen) {
    return [first = disguised(twiddles), second = disguised(twiddles)](int leg)
               LEHMER_INLINE_LAMBDA {
                 return RereadTwiddle{broadcast(first, leg), broadcast(second, leg)};
               };
  } else {
    return [twiddles](int leg) LEHMER_INLINE_LAMBDA { return broadcast(twiddles, leg); };
  }
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
