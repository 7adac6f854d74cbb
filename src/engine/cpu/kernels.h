#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

/// The inner loops, which are compiled once for each instruction set. The rest of the engine is
/// compiled once, and takes the number of lanes as a value.
///
/// Data is a sequence of cells: the real parts of `lanes` neighbours, then their imaginary parts.
/// Strides count doubles.
namespace lehmer::cpu {

inline constexpr int kMaxRadix = 8;
inline constexpr std::size_t kMaxTileWidth = 16;
inline constexpr std::size_t kCacheLine = 64;

/// The twiddles of a block are one factor for each leg, in whole cells. That of leg 0 is 1, and is
/// not read.
constexpr std::size_t twiddles_size(std::size_t radix, std::size_t lanes) {
  return (radix + lanes - 1) / lanes * 2 * lanes;
}

/// Memory that will be needed next, as equal pieces at a constant distance. Each butterfly asks
/// for a little of it, so that the memory bus is evenly busy. These sizes count bytes.
struct Lookahead {
  const std::byte* next = nullptr;
  const std::byte* piece_end = nullptr;
  std::ptrdiff_t piece_size = 0;
  std::ptrdiff_t pitch = 0;
  std::size_t later_pieces = 0;
  std::size_t pace = 0;  ///< For each visit of a loop to a cell.
};

/// One stage, in place, on consecutive blocks of `radix` legs. A leg is a few pieces of rows.
struct Sweep {
  double* data;
  std::size_t leg_stride;
  std::size_t piece_size;
  std::size_t pieces;
  std::ptrdiff_t pitch;  ///< From one piece to the next.
  std::size_t blocks;
  const double* twiddles;  ///< Those of each block.
};

/// The last stage of a row pair, the product, and the way back, on groups of `lanes` blocks. The
/// second row has had its real and imaginary parts swapped, which makes it i times its conjugate.
struct Product {
  std::array<double*, 2> rows;
  /// The factor is the first pair of rows less the second, as `finish` left them.
  std::array<std::array<const double*, 2>, 2> factor_rows;
  std::size_t offset;  ///< Of the first group, in each of these rows.
  std::size_t groups;
  const double* group_twiddles;
  const double* lane_twiddles;  ///< A cell for each leg.
};

/// The carry step counts in this unit, and its weights include it. A coefficient is then within
/// the range of rounding just if its sum with the rounder lies in [2, 4). Any other sum but 0 sets
/// a bit of sign or exponent that those do not, so one bitwise or checks the range.
inline constexpr double kUnit = 0x1p-51;

/// A weight and its inverse.
struct Weight {
  double forward;
  double inverse;
};

/// With a minus sign, because rounding gives minus the nearest integer.
inline constexpr Weight kCarryScale{1 / kUnit, -kUnit};

/// The vectors of a pattern, which describes the words of a cell. Each but the last comes twice:
/// for the low words of the pairs, then for the high words. The carry step leaves a low word as a
/// fraction of its base, so its forward weight includes that base.
enum PatternPart {
  kInverseWeight = 0,
  kForwardWeight = 2,
  kInverseBase = 4,
  kHighBase = 6,
  kPatternVectors
};

/// The first stage of some columns backwards, the carry step, and that stage forwards. Tables by
/// row are in the order of use: all legs of one butterfly, then those of the next.
struct Carry {
  double* tile;
  std::size_t pitch;
  std::size_t rows;
  std::size_t width;  ///< Cells in a row of the tile.
  bool only_send;     ///< Only finds the carries that leave the tile, which is not changed.
  const Weight* row_weights;
  /// Forward and inverse, padded to a vector. They hold the factors kCarryScale.
  std::array<const double*, 2> column_weights;
  const std::uint16_t* pattern_offsets;  ///< In bytes, by butterfly, column and leg.
  const double* patterns;
  double* carries;  ///< For each row, the carry that enters, replaced by the one that leaves.
};

struct CarryReport {
  double round_off;
  bool in_range;
};

using SweepKernel = void (*)(const Sweep&, Lookahead&);
using ProductKernel = void (*)(const Product&, Lookahead&);
using CarryKernel = CarryReport (*)(const Carry&, Lookahead&);

struct SweepKernels {
  SweepKernel forward;
  SweepKernel inverse;
};

struct StageKernels {
  SweepKernels twiddled;
  /// For the first stage of the second row of a pair, which swaps real and imaginary parts.
  SweepKernels swapping;
  /// For the stage before the product, on both rows. Its legs have a fixed size, and it may start
  /// the product's transposition.
  SweepKernels last;
  SweepKernels plain;  ///< For twiddles that are all 1.
};

/// The processors whose costs the planner assumes.
enum class Family { kWith16Registers, kWith32Registers, kZen };

struct Kernels {
  const char* name;
  Family family;
  int lanes;
  int product_radix;  ///< Of the last stage of a row, which is fused with the pointwise product.
  bool fused;         ///< Whether a product and a sum round only once.
  std::size_t cached_size;  ///< Doubles that go through all their remaining stages together.
  std::array<StageKernels, kMaxRadix + 1> stages;  ///< By radix.
  /// By the pairs of factor rows that it reads. With none it squares.
  std::array<ProductKernel, 3> products;
  ProductKernel finish;  ///< Only the last stage, forwards.
  /// By radix, then by whether the coefficients are tripled. Most radices are absent, but never 1.
  std::array<std::array<CarryKernel, 2>, kMaxRadix + 1> carries;
  /// target = source (1 + excess), for the twiddles of each block, which take `size` doubles.
  void (*twist)(const double* source, const double* excess, std::size_t size, std::size_t blocks,
                double* target);
  /// target[i] = target[i] a + source[i] b.
  void (*combine)(double* target, double a, const double* source, double b, std::size_t count);
};

/// The instruction sets that this processor runs, fastest first. The last has two lanes.
std::vector<const Kernels*> supported_kernels();

}  // namespace lehmer::cpu
