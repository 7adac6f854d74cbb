#include "engine/cpu/column_pass.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "arith/float_field.h"

namespace lehmer::cpu {
namespace {

/// Doubles of a tile that stay in the first-level cache.
constexpr std::size_t kCachedSize = 2560;
/// Coefficients are rounded correctly below 2^51.
constexpr double kSquareLimit = 0x1p102;
/// Packing wants two bits to spare.
constexpr double kWordLimit = 0x1p29;

void merge(const Health& seen, Health& health) {
  health.round_off = std::max(health.round_off, seen.round_off);
  health.out_of_range = health.out_of_range || seen.out_of_range;
}

Health health_of(double round_off, double size, double limit) {
  return {.round_off = std::isfinite(size) ? std::min(round_off, 0.5) : 0.5,
          .out_of_range = !(size < limit)};
}

}  // namespace

ColumnPass::ColumnPass(arith::WordLayout layout, const Plan& plan)
    : layout_{layout},
      kernels_{*plan.kernels},
      rows_{plan.rows()},
      tiles_{plan.tiles()},
      tile_row_size_{plan.tile_row_size()},
      pitch_{plan.pitch()},
      stages_{make_stages(plan.column_radices, tile_row_size_)},
      tables_{layout, plan} {
  for (const Step& step : walk(stages_, kCachedSize)) {
    if (step.stage != 0 && step.stage != stages_.size()) {
      (step.forward ? forward_steps_ : inverse_steps_).push_back(step);
    }
  }
  const std::size_t tile_size = rows_ * tile_row_size_;
  for (int member = 0; member < plan.threads; ++member) {
    Buffer memory{2 * (tile_size + rows_)};
    double* const tiles = memory.data();
    double* const carries = tiles + 2 * tile_size;
    workspaces_.push_back(
        {std::move(memory), tiles, tiles + tile_size, carries, carries + rows_, {}});
  }
}

void ColumnPass::carry(double* data, std::optional<std::uint32_t> subtracted_bit, Team& team,
                       int member) {
  Workspace& own = workspaces_[member];
  const Range share = team.share(tiles_, member);
  const std::size_t last = share.end - 1;
  const auto start_tile = [&](std::size_t tile, double* target, Lookahead& ahead) {
    gather(data, tile, target, ahead);
    if (subtracted_bit) {
      subtract(*subtracted_bit, tile, target);
    }
  };

  // What leaves a pair of words does not depend on what enters it. So the carries out of the
  // share are known first, from its last column of cells.
  Lookahead ahead = lookahead(data, share.first);
  start_tile(last, own.last_tile, ahead);
  Carry trial = tables_.carry_job(last, own.last_tile, own.last_carries);
  trial.only_send = true;
  run_carry(trial, own, ahead);
  team.meet();

  // Past the last column, a carry moves down one row.
  const double* const sent = workspaces_[(member + team.size() - 1) % team.size()].last_carries;
  for (std::size_t row = 0; row < rows_; ++row) {
    const std::size_t sender = member != 0 ? row : (row == 0 ? rows_ : row) - 1;
    own.carries[tables_.slot(row)] = sent[tables_.slot(sender)];
  }
  for (std::size_t tile = share.first; tile <= last; ++tile) {
    ahead = tile < last ? lookahead(data, tile + 1) : Lookahead{};
    double* const cells = tile < last ? own.tile : own.last_tile;
    if (tile < last) {
      start_tile(tile, cells, ahead);
    }
    run_carry(tables_.carry_job(tile, cells, own.carries), own, ahead);
    scatter(cells, tile, data, ahead);
  }
}

void ColumnPass::write(const std::int32_t* words, std::size_t pitch, std::size_t tile, double* data,
                       int member) {
  double* const cells = workspaces_[member].tile;
  for (std::size_t row = 0; row < rows_; ++row) {
    tables_.visit_row(tile, row, [&](std::size_t offset, std::size_t word, const Weight& weight) {
      cells[row * tile_row_size_ + offset] = words[row * pitch + word] * weight.forward;
    });
  }
  Lookahead ahead;
  kernels_.stages[stages_[0].radix].forward(sweep_of({true, 0, 0, 1}, cells), ahead);
  scatter(cells, tile, data, ahead);
}

void ColumnPass::read(const double* data, std::size_t tile, std::int32_t* words, std::size_t pitch,
                      int member) {
  double* const cells = workspaces_[member].tile;
  Lookahead ahead;
  gather(data, tile, cells, ahead);
  kernels_.stages[stages_[0].radix].inverse(sweep_of({false, 0, 0, 1}, cells), ahead);
  // The inverse weights also undo the gain of a row pass, which this data has not had.
  const double gain = static_cast<double>(tiles_ * tile_row_size_) / 2;
  Health health;
  for (std::size_t row = 0; row < rows_; ++row) {
    tables_.visit_row(tile, row, [&](std::size_t offset, std::size_t word, const Weight& weight) {
      const double value = cells[row * tile_row_size_ + offset] * (weight.inverse * gain);
      const double rounded = value + arith::kRounder<double> - arith::kRounder<double>;
      const Health seen = health_of(std::abs(value - rounded), std::abs(value), kWordLimit);
      merge(seen, health);
      words[row * pitch + word] = seen.out_of_range ? 0 : static_cast<std::int32_t>(rounded);
    });
  }
  merge(health, workspaces_[member].health);
}

Health ColumnPass::take_health() {
  Health health;
  for (Workspace& workspace : workspaces_) {
    merge(std::exchange(workspace.health, {}), health);
  }
  return health;
}

void ColumnPass::gather(const double* data, std::size_t tile, double* target,
                        Lookahead& ahead) const {
  for (const Step& step : inverse_steps_) {
    const int radix = stages_[step.stage].radix;
    if (step.stage + 1 == stages_.size()) {
      const double* const rows = data + step.first_block * radix * pitch_ + tile * tile_row_size_;
      kernels_.stages[radix].gather(sweep_of(step, target), rows, pitch_, ahead);
    } else {
      kernels_.stages[radix].inverse(sweep_of(step, target), ahead);
    }
  }
}

void ColumnPass::scatter(double* source, std::size_t tile, double* data, Lookahead& ahead) const {
  for (const Step& step : forward_steps_) {
    const int radix = stages_[step.stage].radix;
    if (step.stage + 1 == stages_.size()) {
      double* const rows = data + step.first_block * radix * pitch_ + tile * tile_row_size_;
      kernels_.stages[radix].scatter(sweep_of(step, source), rows, pitch_, ahead);
    } else {
      kernels_.stages[radix].forward(sweep_of(step, source), ahead);
    }
  }
}

Sweep ColumnPass::sweep_of(const Step& step, double* tile) const {
  const Stage& stage = stages_[step.stage];
  return {tile + step.first_block * stage.radix * stage.leg_size, stage.leg_size, step.blocks,
          &stage.twiddles[step.first_block]};
}

Lookahead ColumnPass::lookahead(const double* data, std::size_t tile) const {
  const double* const first = data + tile * tile_row_size_;
  return {first, first + tile_row_size_, static_cast<std::ptrdiff_t>(tile_row_size_),
          static_cast<std::ptrdiff_t>(pitch_), rows_ - 1};
}

/// The tile still lacks its first stage, so the word goes into each leg of one butterfly.
void ColumnPass::subtract(std::uint32_t bit, std::size_t tile, double* target) const {
  const std::uint64_t word = std::uint64_t{bit} * layout_.length / layout_.exponent;
  if (word / tile_row_size_ % tiles_ != tile) {
    return;
  }
  const std::size_t row = word / tile_row_size_ / tiles_;
  const std::size_t radix = stages_[0].radix;
  const std::size_t lanes = kernels_.lanes;
  tables_.visit_row(tile, row, [&](std::size_t offset, std::size_t place, const Weight& weight) {
    if (place != word % tile_row_size_) {
      return;
    }
    static_assert(kCarryRadix == 4, "The roots of the first stage are taken as quarter turns.");
    const double amount =
        std::ldexp(1 / weight.inverse, static_cast<int>(bit - layout_.position(word))) /
        static_cast<double>(radix);
    double* const re = target + row % (rows_ / radix) * tile_row_size_ + offset - word % 2 * lanes;
    for (std::size_t leg = 0; leg < radix; ++leg) {
      // A high word is i times a low one, which is three of the turns by -i.
      const std::size_t turns = (leg * (row / (rows_ / radix)) + word % 2 * 3) % 4;
      re[leg * stages_[0].leg_size + turns % 2 * lanes] -=
          turns == 0 || turns == 3 ? amount : -amount;
    }
  });
}

void ColumnPass::run_carry(const Carry& job, Workspace& workspace, Lookahead& ahead) const {
  const CarryReport report =
      (stages_[0].radix == 1 ? kernels_.carry_alone : kernels_.carry)(job, ahead);
  merge(health_of(report.round_off, report.square_bound, kSquareLimit), workspace.health);
}

}  // namespace lehmer::cpu
