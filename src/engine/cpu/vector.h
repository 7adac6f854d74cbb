#pragma once

#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <utility>

#include "arith/complex.h"
#include "arith/unrolled.h"

/// Each instruction set has its own namespace, so that the linker never mixes their code.
namespace lehmer::cpu::LEHMER_CPU_TARGET {

inline constexpr int kLanes = LEHMER_CPU_LANES;
inline constexpr int kRegisters = HWY_ARCH_X86 && kLanes < 8 ? 16 : 32;

/// A Real for the shared arithmetic. Sums and signs use the compiler's operators, because it folds
/// a minus sign into the next operation, but not Highway's Neg.
struct Vector {
  using Raw = double __attribute__((vector_size(kLanes * sizeof(double))));

  Vector() = default;
  LEHMER_INLINE explicit Vector(Raw lanes) : raw{lanes} {}
  LEHMER_INLINE explicit Vector(double value) : raw{value - Raw{}} {}

  Raw raw;
};

LEHMER_INLINE Vector operator+(Vector a, Vector b) { return Vector{a.raw + b.raw}; }
LEHMER_INLINE Vector operator-(Vector a, Vector b) { return Vector{a.raw - b.raw}; }
LEHMER_INLINE Vector operator*(Vector a, Vector b) { return Vector{a.raw * b.raw}; }
LEHMER_INLINE Vector operator-(Vector a) { return Vector{-a.raw}; }

#if HWY_NATIVE_FMA && HWY_MAX_BYTES == 8 * LEHMER_CPU_LANES
namespace hn = hwy::HWY_NAMESPACE;
using Native = hn::Vec<hn::FixedTag<double, kLanes>>;
inline constexpr bool kFused = true;

LEHMER_INLINE Vector fma(Vector a, Vector b, Vector c) {
  return Vector{hn::MulAdd(Native{a.raw}, Native{b.raw}, Native{c.raw}).raw};
}
LEHMER_INLINE Vector max(Vector a, Vector b) {
  return Vector{hn::Max(Native{a.raw}, Native{b.raw}).raw};
}
LEHMER_INLINE Vector abs(Vector a) { return Vector{hn::Abs(Native{a.raw}).raw}; }
#else
// Highway 1.0 has no target for SSE2, nor for vectors wider than the processor's.
inline constexpr bool kFused = false;

LEHMER_INLINE Vector fma(Vector a, Vector b, Vector c) { return a * b + c; }
LEHMER_INLINE Vector max(Vector a, Vector b) { return Vector{a.raw > b.raw ? a.raw : b.raw}; }
LEHMER_INLINE Vector abs(Vector a) { return max(a, -a); }
#endif

/// max(largest, |a|, |b|).
LEHMER_INLINE Vector largest_size(Vector largest, Vector a, Vector b) {
#if defined(__AVX512DQ__) && LEHMER_CPU_LANES == 8
  constexpr int kLargerSize = 0b1011;
  return max(largest, Vector{_mm512_range_pd(a.raw, b.raw, kLargerSize)});
#else
  return max(largest, max(abs(a), abs(b)));
#endif
}

LEHMER_INLINE double largest_lane(Vector a) {
  double largest = a.raw[0];
  for (int lane = 1; lane < kLanes; ++lane) {
    largest = a.raw[lane] > largest ? a.raw[lane] : largest;
  }
  return largest;
}

LEHMER_INLINE double sum_of_lanes(Vector a) {
  double sum = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    sum += a.raw[lane];
  }
  return sum;
}

using Cell = arith::Complex<Vector>;
inline constexpr std::size_t kCellSize = 2 * kLanes;

LEHMER_INLINE Vector load(const double* source) {
  return Vector{*reinterpret_cast<const Vector::Raw*>(source)};
}
LEHMER_INLINE void store(Vector value, double* target) {
  *reinterpret_cast<Vector::Raw*>(target) = value.raw;
}
LEHMER_INLINE Vector load_unaligned(const double* source) {
  // With memcpy, g++ passes some of these through the stack.
  using Unaligned [[gnu::aligned(sizeof(double))]] = Vector::Raw;
  return Vector{*reinterpret_cast<const Unaligned*>(source)};
}

/// Keeps g++ from loading or broadcasting a value again for each of its uses.
LEHMER_INLINE Vector in_register(Vector value) {
#if defined(__AVX2__) && HWY_MAX_BYTES == 8 * LEHMER_CPU_LANES
  asm("" : "+v"(value.raw));
#endif
  return value;
}

LEHMER_INLINE Cell in_register(const Cell& value) {
  return {in_register(value.re), in_register(value.im)};
}

LEHMER_INLINE Cell load_cell(const double* source) { return {load(source), load(source + kLanes)}; }
LEHMER_INLINE void store(const Cell& value, double* target) {
  store(value.re, target);
  store(value.im, target + kLanes);
}

/// Lane i is lane kPick(i) of a followed by b.
template <auto kPick>
LEHMER_INLINE Vector shuffle(Vector a, Vector b) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) LEHMER_INLINE_LAMBDA {
    return Vector{__builtin_shufflevector(a.raw, b.raw, kPick(kLane)...)};
  }(std::make_integer_sequence<int, kLanes>{});
}

template <int kBit, bool kUpper>
constexpr int exchanged_lane(int lane) {
  return ((lane & kBit) != 0 ? kLanes : 0) + (kUpper ? lane | kBit : lane & ~kBit);
}

/// Transposes each run of kLanes cells, by exchanging one bit of the two indices at a time.
template <int kBit = 1, std::size_t kCount>
LEHMER_INLINE void transpose(std::array<Cell, kCount>& cells) {
  if constexpr (kBit < kLanes) {
    arith::unrolled<kCount>([&](auto i) LEHMER_INLINE_LAMBDA {
      if constexpr ((i & kBit) == 0) {
        Cell a = cells[i];
        Cell b = cells[i + kBit];
        constexpr auto kLower = exchanged_lane<kBit, false>;
        constexpr auto kUpper = exchanged_lane<kBit, true>;
        cells[i] = {shuffle<kLower>(a.re, b.re), shuffle<kLower>(a.im, b.im)};
        cells[i + kBit] = {shuffle<kUpper>(a.re, b.re), shuffle<kUpper>(a.im, b.im)};
      }
    });
    transpose<2 * kBit>(cells);
  }
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
