#pragma once

#include <hwy/highway.h>

#include "engine/cpu/kernels.h"

/// The choices that depend on the processor. Each set of kernels has its own namespace, so that the
/// linker never mixes their code.
namespace lehmer::cpu::LEHMER_CPU_TARGET {

inline constexpr int kLanes = LEHMER_CPU_LANES;
inline constexpr int kRegisters = HWY_ARCH_X86 && kLanes < 8 ? 16 : 32;

// Highway 1.0 has no target for SSE2, nor for vectors wider than the processor's.
#define LEHMER_CPU_FUSED (HWY_NATIVE_FMA && HWY_MAX_BYTES == 8 * LEHMER_CPU_LANES)
inline constexpr bool kFused = LEHMER_CPU_FUSED;

/// With AVX-512, Zen differs from Intel's processors in three ways: it has adders beside its
/// multipliers, a store holds up the fused operations, and a broadcast takes an arithmetic unit.
#ifdef LEHMER_CPU_ZEN
inline constexpr bool kForZen = true;
#else
inline constexpr bool kForZen = false;
#endif

inline constexpr Family kFamily = kForZen            ? Family::kZen
                                  : kRegisters == 32 ? Family::kWith32Registers
                                                     : Family::kWith16Registers;

/// Up to this radix, a butterfly leaves half of the registers free.
inline constexpr int kRoomyRadix = kRegisters / 4;
inline constexpr int kProductRadix = kRoomyRadix;

/// Most of the first-level cache. Zen's second level keeps up with the stages, so that fewer and
/// longer loops are 1% faster there.
inline constexpr std::size_t kCachedSize = ((kForZen ? 384 : 24) << 10) / sizeof(double);

/// Fusing products into the first sums of a butterfly saves operations. On Zen it is slower, with
/// AVX2 too.
inline constexpr bool kFusesFirstSums = kFused && kRegisters == 32 && !kForZen;

/// With eight lanes, stores do the last exchange of a transposition. That is 2.5% faster in all on
/// Sapphire Rapids, where shuffles take the place of arithmetic, and 2% slower on Zen 4.
inline constexpr bool kStoresExchange = kLanes == 8 && !kForZen;

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
