#pragma once

#include <cstddef>
#include <vector>

#include "engine/cpu/plan.h"
#include "engine/cpu/system.h"

/// A transform as a tree. Each stage splits every block into `radix` blocks, in place, so a block
/// needs only one set of twiddles, and its children follow while it is still in the cache.
namespace lehmer::cpu {

/// The twiddles of some blocks of one radix, as the kernels read them.
class Twiddles {
 public:
  Twiddles(std::size_t radix, std::size_t lanes, std::size_t blocks)
      : radix_{radix},
        lanes_{lanes},
        block_size_{twiddles_size(radix, lanes)},
        values_{blocks * block_size_} {}

  [[nodiscard]] std::size_t block_size() const { return block_size_; }
  [[nodiscard]] double* of(std::size_t block) { return values_.data() + block * block_size_; }
  [[nodiscard]] const double* of(std::size_t block) const {
    return values_.data() + block * block_size_;
  }
  /// Gives each leg of a block root(leg k, n) - offset.
  void set_powers(std::size_t block, std::size_t k, std::size_t n, int offset = 0);

 private:
  std::size_t radix_;
  std::size_t lanes_;
  std::size_t block_size_;
  Buffer values_;
};

struct Stage {
  int radix;
  bool plain;            ///< Its twiddles are all 1.
  std::size_t leg_size;  ///< In doubles.
  std::size_t blocks;
  Twiddles twiddles;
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

/// The product of the stages' arith::dft_gain.
long double gain_of(const Radices& radices);

/// How many of the first radices have no common factor. Those stages can be plain, if their input
/// is taken in another order (Good and Thomas).
std::size_t coprime_stages(const Radices& radices);

/// That order: where each input belongs.
std::vector<std::size_t> input_places(const Radices& radices);

/// The frequency that each block holds after the stages, of which the first `plain` are plain.
std::vector<std::size_t> block_frequencies(const Radices& radices, std::size_t plain);

/// The stages that end in blocks of `last_size` doubles.
std::vector<Stage> make_stages(const Radices& radices, std::size_t plain, std::size_t last_size,
                               std::size_t lanes);

/// All stages forwards and backwards, depth first down to blocks of `cached_size` doubles.
std::vector<Step> walk(const std::vector<Stage>& stages, std::size_t cached_size);

}  // namespace lehmer::cpu
