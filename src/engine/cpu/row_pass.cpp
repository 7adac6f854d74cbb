#include "engine/cpu/row_pass.h"

#include <algorithm>

#include "arith/float_field.h"

namespace lehmer::cpu {
namespace {

/// The first and the last stage each have kernels of their own.
Radices at_least_two(const Radices& radices) {
  return radices.size() > 1 ? radices : Radices{1, radices.front()};
}

}  // namespace

RowPass::RowPass(const Plan& plan)
    : kernels_{*plan.kernels},
      row_size_{2 * plan.columns()},
      stages_{
          make_stages(at_least_two(plan.row_radices), 0, 2 * kernels_.product_radix, plan.lanes())},
      steps_{walk(stages_, kernels_.cached_size / 2)},
      group_twiddles_(kernels_.product_radix, plan.lanes(),
                      product_of(plan.row_radices) / plan.lanes()),
      lane_twiddles_{(plan.rows() / 2 + 1) * kernels_.product_radix * plan.cell_size()},
      shares_{plan.threads} {
  const std::size_t rows = plan.rows();
  const std::size_t pitch = plan.pitch();
  const std::size_t radix = kernels_.product_radix;
  const std::size_t lanes = plan.lanes();
  const std::vector<std::size_t> row_frequencies =
      block_frequencies(plan.column_radices, coprime_stages(plan.column_radices));
  std::vector<std::size_t> row_of(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    row_of[row_frequencies[row]] = row;
  }

  const std::vector<std::size_t> frequencies = block_frequencies(plan.row_radices, 0);
  for (std::size_t block = 0; block < frequencies.size(); block += lanes) {
    group_twiddles_.set_powers(block / lanes, frequencies[block], plan.columns());
  }
  for (const Stage& stage : stages_) {
    Twiddles& twists = twists_.emplace_back(stage.radix, lanes, rows / 2 + 1);
    for (std::size_t k = 0; k <= rows / 2; ++k) {
      twists.set_powers(k, k, rows * stage.blocks * stage.radix, 1);
    }
  }
  for (std::size_t k = 0; k <= rows / 2; ++k) {
    const std::size_t first = row_of[k];
    const std::size_t second = row_of[(rows - k) % rows];
    const std::size_t second_of_factor = first != second ? second : k == 0 ? rows : rows + 1;
    pairs_.push_back({{first * pitch, second * pitch}, {first * pitch, second_of_factor * pitch}});
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      for (std::size_t leg = 0; leg < radix; ++leg) {
        const auto root =
            arith::Fp64::root(leg * (k + rows * frequencies[lane]), rows * plan.columns());
        double* const cell = lane_twiddles_.data() + (k * radix + leg) * plan.cell_size();
        cell[lane] = static_cast<double>(root.re);
        cell[lanes + lane] = static_cast<double>(root.im);
      }
    }
  }
  std::vector<std::size_t> most_blocks(stages_.size() + 1);
  for (const Step& step : steps_) {
    most_blocks[step.stage] = std::max(most_blocks[step.stage], step.blocks);
  }
  for (int member = 0; member < plan.threads; ++member) {
    Workspace& workspace = workspaces_.emplace_back(Workspace{Buffer{3 * row_size_}, {}});
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      workspace.twiddles.emplace_back(stages_[stage].radix, lanes, most_blocks[stage]);
    }
  }
}

template <class Work>
void RowPass::for_each_pair(const double* data, const Team& team, int member, const Work& work) {
  Workspace& workspace = workspaces_[member];
  shares_.assign(member, team.share(pairs_.size(), member));
  do {
    while (const auto pair = shares_.take(member)) {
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
}

void RowPass::fetch(std::size_t k, const double* source, const Rows& rows) const {
  for (const int side : {0, 1}) {
    const double* const row = source + pairs_[k].offsets[side];
    if (row != rows[side]) {
      std::copy_n(row, row_size_, rows[side]);
    }
  }
}

void RowPass::transform(std::size_t k, const Product& product, ProductKernel kernel,
                        Workspace& workspace, Lookahead& ahead) const {
  Product part = product;
  part.lane_twiddles = lane_twiddles_.data() + k * kernels_.product_radix * 2 * kernels_.lanes;
  for (const Step& step : steps_) {
    if (step.stage == stages_.size()) {
      const auto lanes = static_cast<std::size_t>(kernels_.lanes);
      part.offset = step.first_block * 2 * kernels_.product_radix;
      part.groups = step.blocks / lanes;
      part.group_twiddles = group_twiddles_.of(step.first_block / lanes);
      kernel(part, ahead);
    } else if (step.forward || kernel != kernels_.finish) {
      run_step(k, step, product.rows, workspace.twiddles[step.stage].of(0), ahead);
    }
  }
}

void RowPass::run_step(std::size_t k, const Step& step, const Rows& rows, double* twiddles,
                       Lookahead& ahead) const {
  const Stage& stage = stages_[step.stage];
  // No other step of a stage comes between a forward one and its inverse.
  if (step.forward) {
    kernels_.twist(stage.twiddles.of(step.first_block), twists_[step.stage].of(k),
                   stage.twiddles.block_size(), step.blocks, twiddles);
  }
  Sweep sweep{.data = rows[0] + step.first_block * stage.radix * stage.leg_size,
              .leg_stride = stage.leg_size,
              .piece_size = stage.leg_size,
              .pieces = step.stage == 0 ? 1U : 2U,
              .pitch = rows[1] - rows[0],
              .blocks = step.blocks,
              .twiddles = twiddles};
  const auto run = [&](const SweepKernels& kernels) {
    (step.forward ? kernels.forward : kernels.inverse)(sweep, ahead);
  };
  const StageKernels& kinds = kernels_.stages[stage.radix];
  if (step.stage == 0) {
    run(kinds.twiddled);
    sweep.data = rows[1];
    run(kinds.swapping);
  } else {
    run(step.stage + 1 == stages_.size() ? kinds.last : kinds.twiddled);
  }
}

}  // namespace lehmer::cpu
