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
      stages_{make_stages(plan.row_radices, 0, 2 * kernels_.product_radix)},
      steps_{walk(stages_, kCachedSize)},
      lane_twiddles_{(plan.rows() / 2 + 1) * kernels_.product_radix * plan.cell_size()},
      shares_{plan.threads} {
  const std::size_t rows = plan.rows();
  const std::size_t radix = kernels_.product_radix;
  const std::size_t lanes = plan.lanes();
  const std::vector<std::size_t> row_frequencies =
      block_frequencies(plan.column_radices, coprime_stages(plan.column_radices));
  std::vector<std::size_t> row_of(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    row_of[row_frequencies[row]] = row;
  }
  const std::size_t last_radix = plan.column_radices.back();
  const auto conjugated = [&](std::size_t row) {
    return row % last_radix >= last_radix - last_radix / 2;
  };

  const std::vector<std::size_t> frequencies = block_frequencies(plan.row_radices, 0);
  for (std::size_t block = 0; block < frequencies.size(); block += lanes) {
    group_twiddles_.push_back(powers_of_root(frequencies[block], plan.columns()));
  }
  for (std::size_t k = 0; k <= rows / 2; ++k) {
    const std::size_t first = row_of[k];
    const std::size_t second = row_of[(rows - k) % rows];
    const std::size_t second_of_factor = first != second ? second : k == 0 ? rows : rows + 1;
    pairs_.push_back({{first * plan.pitch(), second * plan.pitch()},
                      {first * plan.pitch(), second_of_factor * plan.pitch()},
                      {conjugated(first), !conjugated(second)}});
    for (const Stage& stage : stages_) {
      twists_.push_back(powers_of_root(k, rows * stage.twiddles.size() * stage.radix, 1));
    }
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const Twiddles roots = powers_of_root(k + rows * frequencies[lane], rows * plan.columns());
      for (std::size_t leg = 0; leg < radix; ++leg) {
        double* const cell = lane_twiddles_.data() + (k * radix + leg) * plan.cell_size();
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

template <class Work>
void RowPass::for_each_pair(const double* data, const Team& team, int member, const Work& work) {
  Workspace& workspace = workspaces_[member];
  shares_.assign(member, team.share(pairs_.size(), member));
  do {
    while (const auto pair = shares_.take(member)) {
      for (std::size_t i = 0; i < stages_.size(); ++i) {
        kernels_.twist(stages_[i].twiddles.data(), twists_[pair->index * stages_.size() + i],
                       stages_[i].twiddles.size(), workspace.twiddles[i].data());
      }
      Lookahead ahead = pair->last ? Lookahead{} : lookahead(data, pair->index + 1);
      work(pair->index, workspace, ahead);
    }
  } while (shares_.steal(member, [](std::size_t /*pair*/) {}));
}

void RowPass::run(double* target, const Multiplier& multiplier, const Team& team, int member) {
  for_each_pair(target, team, member, [&](std::size_t k, Workspace& workspace, Lookahead& ahead) {
    multiply_pair(k, target, multiplier, workspace, ahead);
  });
}

void RowPass::make_factor(double* target, const double* source, const Team& team, int member) {
  for_each_pair(source, team, member, [&](std::size_t k, Workspace& workspace, Lookahead& ahead) {
    Product product{};
    product.rows = {target + pairs_[k].factor_offsets[0], target + pairs_[k].factor_offsets[1]};
    fetch(k, source, product.rows);
    transform(k, product, kernels_.finish, workspace, ahead);
  });
}

Lookahead RowPass::lookahead(const double* data, std::size_t k) const {
  const double* const first = data + pairs_[k].offsets[0];
  const double* const second = data + pairs_[k].offsets[1];
  return look_ahead(first, row_size_, second - first, 2, 2 * kernels_.lanes,
                    2 * stages_.size() + 3);
}

void RowPass::multiply_pair(std::size_t k, double* target, const Multiplier& multiplier,
                            Workspace& workspace, Lookahead& ahead) const {
  const Pair& pair = pairs_[k];
  double* const spare = workspace.rows.data();
  Product product{};
  std::size_t terms = 0;
  if (multiplier.value != nullptr) {
    product.rows = {spare + row_size_, spare + 2 * row_size_};
    fetch(k, multiplier.value, product.rows);
    transform(k, product, kernels_.finish, workspace, ahead);
    product.factor_rows[terms++] = {product.rows[0], product.rows[1]};
  } else if (multiplier.difference[0] != nullptr) {
    for (const double* const factor : multiplier.difference) {
      product.factor_rows[terms++] = {factor + pair.factor_offsets[0],
                                      factor + pair.factor_offsets[1]};
    }
  }
  const bool own_partner = pair.offsets[0] == pair.offsets[1];
  product.rows = {target + pair.offsets[0], own_partner ? spare : target + pair.offsets[1]};
  fetch(k, target, product.rows);
  transform(k, product, kernels_.products[terms], workspace, ahead);
  for (int side = 0; side < (own_partner ? 1 : 2); ++side) {
    copy_row(product.rows[side], pair.flipped[side], product.rows[side]);
  }
}

void RowPass::fetch(std::size_t k, const double* source, const Rows& rows) const {
  for (const int side : {1, 0}) {  // The first may change the source of the second.
    copy_row(source + pairs_[k].offsets[side], pairs_[k].flipped[side], rows[side]);
  }
}

void RowPass::transform(std::size_t k, const Product& product, ProductKernel kernel,
                        const Workspace& workspace, Lookahead& ahead) const {
  const std::size_t lanes = kernels_.lanes;
  for (const Step& step : steps_) {
    if (step.stage == stages_.size()) {
      Product part = product;
      part.first_group = step.first_block / lanes;
      part.end_group = part.first_group + step.blocks / lanes;
      part.group_twiddles = group_twiddles_.data();
      part.lane_twiddles = lane_twiddles_.data() + k * kernels_.product_radix * 2 * lanes;
      kernel(part, ahead);
    } else if (step.forward || kernel != kernels_.finish) {
      const Stage& stage = stages_[step.stage];
      const SweepKernels& kernels = kernels_.stages[stage.radix].twiddled;
      const Sweep sweep{.data = product.rows[0] + step.first_block * stage.radix * stage.leg_size,
                        .leg_stride = stage.leg_size,
                        .piece_size = stage.leg_size,
                        .pieces = 2,
                        .pitch = product.rows[1] - product.rows[0],
                        .blocks = step.blocks,
                        .twiddles = &workspace.twiddles[step.stage][step.first_block]};
      (step.forward ? kernels.forward : kernels.inverse)(sweep, ahead);
    }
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
