#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "engine/cpu/kernels.h"

namespace lehmer::cpu {

using Radices = std::vector<int>;

inline std::size_t product_of(const Radices& radices) {
  return std::accumulate(radices.begin(), radices.end(), std::size_t{1}, std::multiplies{});
}

/// How a transform is run. Its words, in pairs, form a matrix of complex values, row after row.
struct Plan {
  const Kernels* kernels;
  /// The first has a carry kernel, and may be 1.
  Radices column_radices;
  /// Without the final radix of the product. The last is a multiple of the lanes.
  Radices row_radices;
  /// The cells of each row that the column pass takes at once: a power of two, from 2 to
  /// kMaxTileWidth.
  std::size_t tile_width;
  /// No more than there are tiles.
  int threads;

  [[nodiscard]] std::size_t lanes() const { return kernels->lanes; }
  [[nodiscard]] std::size_t cell_size() const { return 2 * lanes(); }
  [[nodiscard]] std::size_t rows() const { return product_of(column_radices); }
  [[nodiscard]] std::size_t columns() const {
    return product_of(row_radices) * kernels->product_radix;
  }
  [[nodiscard]] std::uint32_t length() const {
    return static_cast<std::uint32_t>(2 * rows() * columns());
  }
  [[nodiscard]] std::size_t tile_row_size() const { return tile_width * cell_size(); }
  [[nodiscard]] std::size_t tiles() const { return 2 * columns() / tile_row_size(); }
  /// Doubles from one row to the next.
  [[nodiscard]] std::size_t pitch() const;
  /// A factor has two more rows: for those that are their own partners.
  [[nodiscard]] std::size_t register_size() const { return (rows() + 2) * pitch(); }
};

std::string to_string(const Plan& plan);

struct Machine {
  std::vector<const Kernels*> kernels;
  int threads;
  std::size_t cache_size;  ///< Bytes of one core's second level.
};

/// The ways to run any of `lengths` for exponent p, the one expected to be fastest first.
std::vector<Plan> ranked_plans(std::uint32_t p, const std::vector<std::uint32_t>& lengths,
                               const Machine& machine);

}  // namespace lehmer::cpu
