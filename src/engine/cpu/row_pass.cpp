#include "engine/cpu/row_pass.h"

#include <algorithm>

namespace lehmer::cpu {
namespace {

/// Doubles of each of the two rows that stay in the first-level cache.
constexpr std::size_t kCachedSize = 1024;

}  // namespace

RowPass::RowPass(const Plan& plan)
    : kernels_{*plan.kernels},
      row_size_{2 * plan.columns()},
      stages_{make_stages(plan.row_radices, 2 * kProductRadix)},
      steps_{walk(stages_, kCachedSize)},
      lane_twiddles_{(plan.rows() / 2 + 1) * kProductRadix * plan.cell_size()},
      shares_{plan.threads} {
  const std::size_t rows = plan.rows();
  const std::size_t lanes = plan.lanes();
  const std::vector<std::size_t> row_frequencies = block_frequencies(plan.column_radices);
  std::vector<std::size_t> row_of(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    row_of[row_frequencies[row]] = row;
  }
  const std::size_t last_radix = plan.column_radices.back();
  const auto conjugated = [&](std::size_t row) {
    return row % last_radix >= last_radix - last_radix / 2;
  };

  const std::vector<std::size_t> frequencies = block_frequencies(plan.row_radices);
  for (std::size_t block = 0; block < frequencies.size(); block += lanes) {
    group_twiddles_.push_back(powers_of_root(frequencies[block], plan.columns()));
  }
  for (std::size_t k = 0; k <= rows / 2; ++k) {
    const std::size_t first = row_of[k];
    const std::size_t second = row_of[(rows - k) % rows];
    pairs_.push_back(
        {{first * plan.pitch(), second * plan.pitch()}, {conjugated(first), !conjugated(second)}});
    for (const Stage& stage : stages_) {
      twists_.push_back(powers_of_root(k, rows * stage.twiddles.size() * stage.radix, 1));
    }
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const Twiddles roots = powers_of_root(k + rows * frequencies[lane], rows * plan.columns());
      for (std::size_t leg = 0; leg < kProductRadix; ++leg) {
        double* const cell = lane_twiddles_.data() + (k * kProductRadix + leg) * plan.cell_size();
        cell[lane] = roots.re[leg];
        cell[lanes + lane] = roots.im[leg];
      }
    }
  }
  for (int member = 0; member < plan.threads; ++member) {
    Workspace& workspace = workspaces_.emplace_back(Workspace{Buffer{3 * row_size_}, {}});
    for (const Stage& stage : stages_) {
      workspace.twiddles.push_back(stage.twiddles);
    }
  }
}

void RowPass::run(double* target, const double* factor, const Team& team, int member) {
  shares_.assign(member, team.share(pairs_.size(), member));
  do {
    while (const auto pair = shares_.take(member)) {
      Lookahead ahead = pair->last ? Lookahead{} : lookahead(target, pair->index + 1);
      multiply_pair(pair->index, target, factor, workspaces_[member], ahead);
    }
  } while (shares_.steal(member, [](std::size_t /*pair*/) {}));
}

Lookahead RowPass::lookahead(const double* data, std::size_t k) const {
  const double* const first = data + pairs_[k].offsets[0];
  const double* const second = data + pairs_[k].offsets[1];
  return {first, first + row_size_, static_cast<std::ptrdiff_t>(row_size_), second - first, 1};
}

void RowPass::multiply_pair(std::size_t k, double* target, const double* factor,
                            Workspace& workspace, Lookahead& ahead) const {
  const Pair& pair = pairs_[k];
  const bool own_partner = pair.offsets[0] == pair.offsets[1];
  double* const spare = workspace.rows.data();
  const std::array<double*, 4> rows{target + pair.offsets[0],
                                    own_partner ? spare : target + pair.offsets[1],
                                    spare + row_size_, spare + 2 * row_size_};
  for (const int side : {1, 0}) {
    copy_row(target + pair.offsets[side], pair.flipped[side], rows[side]);
    if (factor != nullptr) {
      copy_row(factor + pair.offsets[side], pair.flipped[side], rows[2 + side]);
    }
  }
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    kernels_.twist(stages_[i].twiddles.data(), twists_[k * stages_.size() + i],
                   stages_[i].twiddles.size(), workspace.twiddles[i].data());
  }

  const std::size_t lanes = kernels_.lanes;
  for (const Step& step : steps_) {
    if (step.stage == stages_.size()) {
      const std::size_t at = step.first_block * 2 * kProductRadix;
      const Product product{{rows[0] + at, rows[1] + at},
                            {rows[2] + at, rows[3] + at},
                            step.blocks / lanes,
                            &group_twiddles_[step.first_block / lanes],
                            lane_twiddles_.data() + k * kProductRadix * 2 * lanes};
      (factor == nullptr ? kernels_.square : kernels_.multiply)(product, ahead);
      continue;
    }
    const Stage& stage = stages_[step.stage];
    const StageKernels& kernels = kernels_.stages[stage.radix];
    for (int first = 0; first < (step.forward && factor != nullptr ? 4 : 2); first += 2) {
      const Sweep sweep{.data = rows[first] + step.first_block * stage.radix * stage.leg_size,
                        .leg_stride = stage.leg_size,
                        .piece_size = stage.leg_size,
                        .pieces = 2,
                        .pitch = rows[first + 1] - rows[first],
                        .blocks = step.blocks,
                        .twiddles = &workspace.twiddles[step.stage][step.first_block]};
      (step.forward ? kernels.forward : kernels.inverse)(sweep, ahead);
    }
  }
  for (int side = 0; side < (own_partner ? 1 : 2); ++side) {
    copy_row(rows[side], pair.flipped[side], rows[side]);
  }
}

void RowPass::copy_row(const double* source, bool flip, double* target) const {
  if (flip) {
    kernels_.conjugate(source, row_size_, target);
  } else if (source != target) {
    std::copy_n(source, row_size_, target);
  }
}

}  // namespace lehmer::cpu
