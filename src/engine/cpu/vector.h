#pragma once

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "arith/complex.h"
#include "arith/unrolled.h"
#include "engine/cpu/tuning.h"

namespace lehmer::cpu::LEHMER_CPU_TARGET {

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

#if LEHMER_CPU_FUSED
namespace hn = hwy::HWY_NAMESPACE;
using Native = hn::Vec<hn::FixedTag<double, kLanes>>;

LEHMER_INLINE Vector fma(Vector a, Vector b, Vector c) {
  return Vector{hn::MulAdd(Native{a.raw}, Native{b.raw}, Native{c.raw}).raw};
}
#else
LEHMER_INLINE Vector fma(Vector a, Vector b, Vector c) { return a * b + c; }
#endif

LEHMER_INLINE Vector bitwise_or(Vector a, Vector b) {
  using Bits = decltype(a.raw < b.raw);
  return Vector{
      reinterpret_cast<Vector::Raw>(reinterpret_cast<Bits>(a.raw) | reinterpret_cast<Bits>(b.raw))};
}

/// Whether every lane is in [low, high). Indexing by a variable would keep `a` in memory, in the
/// caller's loops too.
LEHMER_INLINE bool all_within(Vector a, double low, double high) {
  int lanes_within = 0;
  arith::unrolled<kLanes>([&](auto lane) LEHMER_INLINE_LAMBDA {
    lanes_within += (a.raw[lane.value] >= low ? 1 : 0) - (a.raw[lane.value] >= high ? 1 : 0);
  });
  return lanes_within == kLanes;
}

/// The largest size in any lane that it has seen, to 20 bits. It compares only the upper halves of
/// the numbers, as integers, since those of two vectors fit into one.
class LargestSize {
 public:
  LEHMER_INLINE void see(Vector a, Vector b) {
#if defined(__AVX512DQ__) && LEHMER_CPU_LANES == 8
    // This takes one operation less.
    constexpr int kLargerSize = 0b1011;
    largest_ = reinterpret_cast<Halves>(_mm512_mask_max_epi32(
        reinterpret_cast<__m512i>(largest_), 0xAAAA, reinterpret_cast<__m512i>(largest_),
        _mm512_castpd_si512(_mm512_range_pd(a.raw, b.raw, kLargerSize))));
#else
    Halves sizes = upper_sizes(a, b, std::make_integer_sequence<int, 2 * kLanes>{});
    largest_ = sizes > largest_ ? sizes : largest_;
#endif
  }
  [[nodiscard]] LEHMER_INLINE double value() const {
    std::int64_t largest = 0;
    arith::unrolled<2 * kLanes>([&](auto at) LEHMER_INLINE_LAMBDA {
      largest = largest_[at.value] > largest ? largest_[at.value] : largest;
    });
    return __builtin_bit_cast(double, largest << 32);
  }

 private:
  using Halves = std::int32_t __attribute__((vector_size(sizeof(Vector::Raw))));

  /// In an order that takes one instruction: two of a, then two of b.
  template <int... kAt>
  LEHMER_INLINE static Halves upper_sizes(Vector a, Vector b,
                                          std::integer_sequence<int, kAt...> /*places*/) {
    using Floats = float __attribute__((vector_size(sizeof(Halves))));
    Floats both =
        __builtin_shufflevector(reinterpret_cast<Floats>(a.raw), reinterpret_cast<Floats>(b.raw),
                                (kAt / 4 * 4 + kAt % 2 * 2 + 1 + (kAt & 2) * kLanes)...);
    return reinterpret_cast<Halves>(both) & INT32_MAX;
  }

  Halves largest_{};
};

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

/// The same address, but the compiler no longer knows that.
template <class Value>
LEHMER_INLINE Value* disguised(Value* address) {
  asm volatile("" : "+r"(address));
  return address;
}

LEHMER_INLINE Cell load_cell(const double* source) { return {load(source), load(source + kLanes)}; }
LEHMER_INLINE void store(const Cell& value, double* target) {
  store(value.re, target);
  store(value.im, target + kLanes);
}

/// a^2 + c. For Zen, two more sums take the place of a fused operation.
LEHMER_INLINE Cell square_add(const Cell& a, const Cell& c) {
  Cell sum = arith::square_add<Vector>(a, c);
  return {kForZen ? fma(a.re + a.im, a.re - a.im, c.re) : sum.re, sum.im};
}

/// i times the conjugate, which takes no operation.
LEHMER_INLINE Cell swapped(const Cell& value) { return {value.im, value.re}; }

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
