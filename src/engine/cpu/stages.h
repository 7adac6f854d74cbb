#pragma once

#include <cstddef>
#include <vector>

#include "engine/cpu/plan.h"

/// A transform as a tree. Each stage splits every block into `radix` blocks, in place, so a block
/// needs only one set of twiddles, and its children follow while it is still in the cache.
namespace lehmer::cpu {

struct Stage {
  int radix;
  bool plain;                      ///< Its twiddles are all 1.
  std::size_t leg_size;            ///< In doubles.
  std::vector<Twiddles> twiddles;  ///< One for each block.
};

/// Part of the work of one stage. The stage after the last is the turn from forwards to backwards.
struct Step {
  bool forward;
  std::size_t stage;
  std::size_t first_block;
  std::size_t blocks;
};

/// For a pass whose loops visit each cell `visits` times. These sizes count doubles.
Lookahead look_ahead(const double* first, std::size_t piece_size, std::ptrdiff_t pitch,
                     std::size_t pieces, std::size_t cell_size, std::size_t visits);

/// root(leg k, n) - offset for each leg.
Twiddles powers_of_root(std::size_t k, std::size_t n, int offset = 0);

/// How many of the first radices have no common factor. Those stages can be plain, if their input
/// is taken in another order (Good and Thomas).
std::size_t coprime_stages(const Radices& radices);

/// That order: where each input belongs.
std::vector<std::size_t> input_places(const Radices& radices);

/// The frequency that each block holds after the stages, of which the first `plain` are plain.
std::vector<std::size_t> block_frequencies(const Radices& radices, std::size_t plain);

/// The stages that end in blocks of `last_size` doubles.
std::vector<Stage> make_stages(const Radices& radices, std::size_t plain, std::size_t last_size);

/// All stages forwards and backwards, depth first down to blocks of `cached_size` doubles.
std::vector<Step> walk(const std::vector<Stage>& stages, std::size_t cached_size);

}  // namespace lehmer::cpu
