#include "engine/cpu/column_pass.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "arith/float_field.h"

namespace lehmer::cpu {
namespace {

/// Packing wants two bits to spare.
constexpr double kWordLimit = 0x1p29;

void merge(const Health& seen, Health& health) {
  health.round_off = std::max(health.round_off, seen.round_off);
  health.out_of_range = health.out_of_range || seen.out_of_range;
}

Health health_of(double round_off, bool in_range) {
  return {.round_off = in_range ? std::min(round_off, 0.5) : 0.5, .out_of_range = !in_range};
}

}  // namespace

ColumnPass::ColumnPass(arith::WordLayout layout, const Plan& plan)
    : layout_{layout},
      kernels_{*plan.kernels},
      rows_{plan.rows()},
      tiles_{plan.tiles()},
      tile_row_size_{plan.tile_row_size()},
      pitch_{plan.pitch()},
      stages_{make_stages(plan.column_radices, coprime_stages(plan.column_radices), tile_row_size_,
                          plan.lanes())},
      tables_{layout, plan},
      shares_{plan.threads} {
  for (const Step& step : walk(stages_, kernels_.cached_size)) {
    if (step.stage != stages_.size()) {
      (step.forward ? forward_steps_ : inverse_steps_).push_back(step);
    }
  }
  for (int member = 0; member < plan.threads; ++member) {
    workspaces_.push_back({Buffer{rows_ * tile_row_size_},
                           std::vector<double>(rows_),
                           std::vector<double>(rows_),
                           {}});
  }
}

void ColumnPass::carry(double* data, const Adjustment& adjustment, Team& team, int member) {
  Workspace& own = workspaces_[member];
  const Range share = team.share(tiles_, member);
  // The carry step includes the first stage.
  const auto forward_steps = std::span{forward_steps_}.subspan(1);
  const auto inverse_steps = std::span{inverse_steps_}.first(inverse_steps_.size() - 1);
  const auto cells = [&](std::size_t tile) { return data + tile * tile_row_size_; };
  const auto start_tile = [&](std::size_t tile, Lookahead& ahead) {
    run_steps(inverse_steps, cells(tile), pitch_, ahead);
    if (adjustment.subtracted_bit) {
      subtract(*adjustment.subtracted_bit, tile, cells(tile));
    }
  };

  // What leaves a pair of words does not depend on what enters it. So the last tile of a run is
  // started first, to find the carries that the next run begins with.
  const auto start_last_tile = [&](std::size_t tile, double* carries, Lookahead ahead) {
    start_tile(tile, ahead);
    Carry job = tables_.carry_job(tile, cells(tile), pitch_, carries);
    job.only_send = true;
    run_carry(job, adjustment.tripled, own, ahead);
  };

  start_last_tile(share.end - 1, own.last_carries.data(), lookahead(data, share.first));
  shares_.assign(member, share);
  team.meet();

  // Past the last column, a carry moves down one row.
  const auto& sent = workspaces_[(member + team.size() - 1) % team.size()].last_carries;
  for (std::size_t row = 0; row < rows_; ++row) {
    const std::size_t sender = member != 0 ? row : (row == 0 ? rows_ : row) - 1;
    own.carries[tables_.slot(row)] = sent[tables_.slot(sender)];
  }
  const auto split_run = [&](std::size_t tile) {
    start_last_tile(tile, own.carries.data(), lookahead(data, tile + 1));
  };
  do {
    while (const auto item = shares_.take(member)) {
      const std::size_t tile = item->index;
      Lookahead ahead;
      if (!item->last) {
        ahead = lookahead(data, tile + 1);
        start_tile(tile, ahead);
      }
      run_carry(tables_.carry_job(tile, cells(tile), pitch_, own.carries.data()),
                adjustment.tripled, own, ahead);
      run_steps(forward_steps, cells(tile), pitch_, ahead);
    }
  } while (shares_.steal(member, std::cref(split_run)));
}

void ColumnPass::write(const std::int32_t* words, std::size_t pitch, std::size_t tile,
                       double* data) const {
  double* const cells = data + tile * tile_row_size_;
  for (std::size_t row = 0; row < rows_; ++row) {
    tables_.visit_row(tile, row, [&](std::size_t offset, std::size_t word, const Weight& weight) {
      cells[tables_.place(row) * pitch_ + offset] = words[row * pitch + word] * weight.forward;
    });
  }
  Lookahead ahead;
  run_steps(forward_steps_, cells, pitch_, ahead);
}

void ColumnPass::read(const double* data, std::size_t tile, std::int32_t* words, std::size_t pitch,
                      int member) {
  double* const cells = workspaces_[member].tile.data();
  for (std::size_t row = 0; row < rows_; ++row) {
    std::copy_n(data + row * pitch_ + tile * tile_row_size_, tile_row_size_,
                cells + row * tile_row_size_);
  }
  Lookahead ahead;
  run_steps(inverse_steps_, cells, tile_row_size_, ahead);
  // The inverse weights also undo the gain of a row pass, which this data has not had.
  const double gain = static_cast<double>(tiles_ * tile_row_size_) / 2;
  Health health;
  for (std::size_t row = 0; row < rows_; ++row) {
    tables_.visit_row(tile, row, [&](std::size_t offset, std::size_t word, const Weight& weight) {
      const double value =
          cells[tables_.place(row) * tile_row_size_ + offset] * (weight.inverse * gain);
      const double rounded = value + arith::kRounder<double> - arith::kRounder<double>;
      const Health seen = health_of(std::abs(value - rounded), std::abs(value) < kWordLimit);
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

void ColumnPass::run_steps(std::span<const Step> steps, double* cells, std::size_t pitch,
                           Lookahead& ahead) const {
  for (const Step& step : steps) {
    const Stage& stage = stages_[step.stage];
    const std::size_t leg_rows = stage.leg_size / tile_row_size_;
    const Sweep sweep{.data = cells + step.first_block * stage.radix * leg_rows * pitch,
                      .leg_stride = leg_rows * pitch,
                      .piece_size = tile_row_size_,
                      .pieces = leg_rows,
                      .pitch = static_cast<std::ptrdiff_t>(pitch),
                      .blocks = step.blocks,
                      .twiddles = stage.twiddles.of(step.first_block)};
    const StageKernels& kinds = kernels_.stages[stage.radix];
    const SweepKernels& kernels = stage.plain ? kinds.plain : kinds.twiddled;
    (step.forward ? kernels.forward : kernels.inverse)(sweep, ahead);
  }
}

Lookahead ColumnPass::lookahead(const double* data, std::size_t tile) const {
  return look_ahead(data + tile * tile_row_size_, tile_row_size_,
                    static_cast<std::ptrdiff_t>(pitch_), rows_, 2 * kernels_.lanes,
                    2 * stages_.size() + 2);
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
    const double amount =
        std::ldexp(1 / weight.inverse, static_cast<int>(bit - layout_.position(word))) /
        static_cast<double>(radix);
    double* const re =
        target + tables_.place(row) % (rows_ / radix) * pitch_ + offset - word % 2 * lanes;
    for (std::size_t leg = 0; leg < radix; ++leg) {
      // A high word is i times a low one, which is three quarter turns.
      const auto root = arith::Fp64::root(
          4 * leg * (tables_.place(row) / (rows_ / radix)) + word % 2 * 3 * radix, 4 * radix);
      double* const cell = re + leg * (rows_ / radix) * pitch_;
      cell[0] -= amount * static_cast<double>(root.re);
      cell[lanes] -= amount * static_cast<double>(root.im);
    }
  });
}

void ColumnPass::run_carry(const Carry& job, bool tripled, Workspace& workspace,
                           Lookahead& ahead) const {
  const CarryReport report = kernels_.carries[stages_[0].radix][tripled ? 1 : 0](job, ahead);
  merge(health_of(report.round_off, report.in_range), workspace.health);
}

}  // namespace lehmer::cpu
