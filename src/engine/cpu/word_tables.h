#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "arith/word_layout.h"
#include "engine/cpu/plan.h"
#include "engine/cpu/system.h"

namespace lehmer::cpu {

/// The weights and widths of all words, in two bytes for each cell.
///
/// A weight is the product of one for the row, one for the column of cells, and one for the place
/// in the cell, halved each time that the sum of their phases wraps. The words of a cell have fixed
/// differences of phase, so their halvings and widths form one of only 4 lanes + 2 patterns.
class WordTables {
 public:
  WordTables(arith::WordLayout layout, const Plan& plan);

  /// Where a row of words lies in a register, before the column transform.
  [[nodiscard]] std::size_t place(std::size_t row) const { return places_[row]; }
  /// The place of a row in the tables of a Carry.
  [[nodiscard]] std::size_t slot(std::size_t row) const { return slots_[row]; }

  /// The carry step for the whole of a tile.
  [[nodiscard]] Carry carry_job(std::size_t tile, double* data, std::size_t pitch,
                                double* carries) const;

  /// Calls visit(offset in the tile's row, word in the tile's row, Weight) for one row of a tile.
  /// The inverse weight also divides by the number of complex values.
  template <class Visit>
  void visit_row(std::size_t tile, std::size_t row, const Visit& visit) const {
    const Weight& by_row = row_weights_[slots_[row]];
    for (std::size_t cell = 0; cell < width_; ++cell) {
      const Weight by_column{column_weights_[0][tile * width_ + cell] / kCarryScale.forward,
                             column_weights_[1][tile * width_ + cell] / kCarryScale.inverse};
      const double* const pattern =
          patterns_.data() + offsets_[offset_index(tile, row, cell)] / sizeof(double);
      for (std::size_t half = 0; half < 2; ++half) {
        for (std::size_t lane = 0; lane < lanes_; ++lane) {
          const std::size_t offset = half * lanes_ + lane;
          const double unscaling = half == 0 ? pattern[kInverseBase * lanes_ + lane] : 1;
          visit(cell * 2 * lanes_ + offset, 2 * (cell * lanes_ + lane) + half,
                Weight{by_row.forward * by_column.forward *
                           pattern[kForwardWeight * lanes_ + offset] * unscaling,
                       by_row.inverse * by_column.inverse *
                           pattern[kInverseWeight * lanes_ + offset]});
        }
      }
    }
  }

 private:
  [[nodiscard]] std::size_t offset_index(std::size_t tile, std::size_t row,
                                         std::size_t cell) const {
    const std::size_t leg = slots_[row] % radix_;
    return (tile * slots_.size() + slots_[row] - leg) * width_ + cell * radix_ + leg;
  }

  std::size_t lanes_;
  std::size_t width_;
  std::uint32_t radix_;
  std::vector<std::size_t> places_;
  std::vector<std::uint32_t> slots_;
  std::vector<Weight> row_weights_;
  std::array<std::vector<double>, 2> column_weights_;
  std::vector<std::uint16_t> offsets_;
  Buffer patterns_;
};

}  // namespace lehmer::cpu
