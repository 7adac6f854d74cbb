#pragma once

#include <array>
#include <cstddef>

#include "engine/cpu/kernels.h"

namespace lehmer::cpu {

/// About cycles per cell, fitted to the timings of some hundred shapes.
struct Costs {
  std::array<double, kMaxRadix + 1> stage;  ///< Forwards and backwards, by radix.
  double plain_share;                       ///< Of that, for a stage without twiddles.
  double fused_step;        ///< The carry step, or the product, with its stage of radix up to 4.
  double wide_fused_step;   ///< More, with radix 8.
  double uncached_stage;    ///< More for a stage whose blocks overflow the first-level cache.
  double tile_row;          ///< Starting the loops over a row of a tile.
  double distant_tile_row;  ///< More, if it comes from beyond the second level.
  double many_rows;         ///< More then, for each doubling of the rows beyond 256.
  double tile_crowding;     ///< Of the second level, by a tile.
  double pair_crowding;     ///< The same by a pair of rows.
  double row;               ///< Starting on a row.
  double own_partner;  ///< Copying the rows that are their own partners, over the number of rows.
  double twiddles;     ///< Making those of a block of the last stage.
  std::size_t longest_tile_row;  ///< In doubles.
};

/// AVX2 on Zen 3, whose third level is nearly as fast as its second.
inline constexpr Costs kCostsWith16Registers{
    .stage = {0, 0, 6, 7.8, 7.5, 11.2, 10.7, 16.6, 11.5},
    .plain_share = 0.8,
    .fused_step = 10,
    .wide_fused_step = 4.5,
    .uncached_stage = 0.5,
    .tile_row = 16,
    .distant_tile_row = 2,
    .many_rows = 2,
    .tile_crowding = 1.2,
    .pair_crowding = 0.1,
    .row = 250,
    .own_partner = 20,
    .twiddles = 6.5,
    .longest_tile_row = 128,
};

/// AVX-512 on Sapphire and Emerald Rapids, where longer rows of tiles were 3 to 7% slower.
inline constexpr Costs kCostsWith32Registers{
    .stage = {0, 0, 7.4, 8, 9, 12, 11.5, 18, 12.8},
    .plain_share = 0.8,
    .fused_step = 10,
    .wide_fused_step = 4.5,
    .uncached_stage = 2,
    .tile_row = 7,
    .distant_tile_row = 8,
    .many_rows = 2,
    .tile_crowding = 3,
    .pair_crowding = 1,
    .row = 80,
    .own_partner = 80,
    .twiddles = 16,
    .longest_tile_row = 128,
};

/// AVX-512 on Zen 4.
inline constexpr Costs kCostsOnZen{
    .stage = {0, 0, 8, 9.7, 10, 13.3, 12, 17, 13.5},
    .plain_share = 0.82,
    .fused_step = 17.8,
    .wide_fused_step = 4.8,
    .uncached_stage = 0.66,
    .tile_row = 23,
    .distant_tile_row = 2.4,
    .many_rows = 2,
    .tile_crowding = 0.5,
    .pair_crowding = 0.22,
    .row = 135,
    .own_partner = 18,
    .twiddles = 17,
    .longest_tile_row = 256,
};

inline const Costs& costs_of(Family family) {
  if (family == Family::kZen) {
    return kCostsOnZen;
  }
  return family == Family::kWith32Registers ? kCostsWith32Registers : kCostsWith16Registers;
}

}  // namespace lehmer::cpu
