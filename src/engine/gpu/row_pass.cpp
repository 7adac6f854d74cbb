#include "engine/gpu/row_pass.h"

#include <bit>

#include "engine/gpu/data_layout.h"
#include "engine/gpu/global_tile.h"
#include "engine/gpu/status.h"

namespace lehmer::gpu {
namespace {

std::uint32_t unmirrored_part(const Ring& ring, std::uint32_t rows) {
  return ring.conjugate_inverts() ? 1 : rows >> std::countr_zero(rows);
}

PartnerLines last_stage_forward(const Tile& tile, const Butterfly& butterfly) {
  PartnerLines lines{tile.read(butterfly, Direction::kForward, 0),
                     tile.read(butterfly, Direction::kForward, 1)};
  tile.ring().dft(lines.x, Direction::kForward);
  tile.ring().dft(lines.y, Direction::kForward);
  return lines;
}

void last_stage_inverse(const Tile& tile, const Butterfly& butterfly, PartnerLines lines) {
  tile.ring().dft(lines.x, Direction::kInverse);
  tile.ring().dft(lines.y, Direction::kInverse);
  tile.write(butterfly, lines.x, Direction::kInverse, 0);
  tile.write(butterfly, lines.y, Direction::kInverse, 1);
}

Elements conjugate_partner(const Ring& ring, const Butterfly& butterfly, Elements values) {
  for (Element& value : values) {
    value = ring.conjugate_if(butterfly.line != 0U, value);
  }
  return values;
}

}  // namespace

/// Of a task's own row (line 0) or of its partner (line 1).
template <class Int>
Int RowPass::frequency(const Int& task, const Int& line) const {
  const Int own = task / unmirrored_;
  const Int mirrored = own + line * (mirrored_ - own * 2U);
  return (mirrored * unmirrored_ + task % unmirrored_ * mirrored_) % (mirrored_ * unmirrored_);
}

std::vector<std::uint32_t> RowPass::task_frequencies() const {
  std::vector<std::uint32_t> frequencies;
  for (std::uint32_t task = 0; task < tasks(); ++task) {
    frequencies.push_back(frequency(task, 0U));
  }
  return frequencies;
}

RowPass::RowPass(const Job& job, std::size_t ring)
    : job_{&job},
      briefs_{ring == 0},
      unmirrored_{unmirrored_part(*job.rings[ring], job.plan.row_count())},
      mirrored_{job.plan.row_count() / unmirrored_},
      transform_{job.rings[ring],
                 job.plan.rows,
                 true,
                 job.plan.tabled,
                 Twist{task_frequencies(),
                       job.plan.pair_count(),
                       {job.plan.pair_count() / job.plan.product_scale(), RootScale::Kind::kTwist}},
                 tables_},
      row_roots_{tables_.add_roots(*transform_.ring, tasks(), job.plan.pair_count(),
                                   [this](std::uint32_t task) { return frequency(task, 0U); },
                                   {4})},
      column_roots_{tables_.add_roots(
          *transform_.ring, transform_.layout.frequency_step(), job.plan.rows.length(),
          [this](std::uint32_t butterfly) { return transform_.layout.frequency(butterfly); })} {}

TracedKernel RowPass::product(bool two_factors) const {
  const Plan& plan = job_->plan;
  const Ring& ring = *transform_.ring;
  const TileLayout& layout = transform_.layout;
  const DataLayout data_layout{plan};
  const std::size_t last = layout.last_stage();

  const auto body = [&](Group& group) {
    const RawArray tables = declare_tables(group);
    const RawArray data = group.output<std::uint32_t>().raw();
    const Status status{group};

    const Bool lucas_lehmer = group.scalar<std::uint32_t>() != 0U;
    const Tile tile{group, transform_, declare_local(group, transform_.local_bytes()).raw(), tables,
                    two_factors ? std::optional{last} : std::nullopt};
    const U32 task = group.index();
    const GlobalMap map = [&](const Butterfly& butterfly, std::uint32_t j) {
      const std::uint32_t band = j * layout.stride(0);
      return GlobalAccess{
          data_layout.in_row(frequency(task, butterfly.line), butterfly.low.value(), band),
          !two_factors && band < plan.kept_columns()};
    };
    const auto forward = [&](const GlobalTile& source) {
      const GlobalTile::Source values = source.load(0);
      tile.forward([&](const Butterfly& b) { return conjugate_partner(ring, b, values(b)); }, task);
    };

    std::vector<PartnerLines> other;
    if (two_factors) {
      forward({tile, group.output<std::uint32_t>().raw(), map, plan.drops_reads});
      for (const Butterfly& butterfly : tile.butterflies(last)) {
        other.push_back(last_stage_forward(tile, butterfly));
      }
      group.barrier();
    }
    const GlobalTile target{tile, data, map, plan.drops_reads};
    forward(target);
    tile.for_each(last, [&](const Butterfly& butterfly) {
      const Element root = ring.multiply(
          load_root(ring, tables, row_roots_, task, Direction::kForward),
          load_root(ring, tables, column_roots_, butterfly.number, Direction::kForward));
      PartnerLines lines = last_stage_forward(tile, butterfly);
      ring.pointwise(lines, two_factors ? &other[butterfly.round] : nullptr, root);
      last_stage_inverse(tile, butterfly, std::move(lines));
    });
    const auto finish = [&](const Butterfly& butterfly, Elements values) {
      const Bool is_copy = (butterfly.line != 0U) & (task / unmirrored_ * 2U % mirrored_ == 0U);
      group.when(!is_copy, [&] {
        target.store(butterfly, conjugate_partner(ring, butterfly, std::move(values)));
      });
    };
    tile.inverse(finish, task);
    if (briefs_) {
      status.brief(lucas_lehmer, job_->words, plan.column_count());
    }
  };
  return trace_pass(two_factors ? "multiply" : "square", *job_, plan.rows, !two_factors, tasks(),
                    body);
}

TracedKernel RowPass::combine() const {
  const Plan& plan = job_->plan;
  const Ring& ring = *transform_.ring;
  const std::uint32_t elements = DataLayout{plan}.elements();
  const auto body = [&](Group& group) {
    const RawArray data = group.output<std::uint32_t>().raw();
    const Status status{group};
    const Bool subtract = group.scalar<std::uint32_t>() != 0U;
    const RawArray other = group.output<std::uint32_t>().raw();
    const U32 index = group.index() * group.size() + group.item();
    // The carry step expects the scale of a product.
    group.when(index < elements, [&] {
      const auto load = [&](const RawArray& array) {
        return ring.load(array, index, Tightness::kReduced, {});
      };
      const Element sum = ring.combine(load(data), load(other), subtract, plan.product_scale(),
                                       plan.columns.length());
      ring.store(data, index, sum, Tightness::kReduced, {});
    });
    if (briefs_) {
      status.brief(false, job_->words, plan.column_count());
    }
  };
  return trace_pass("combine", *job_, plan.rows, false,
                    (elements + plan.rows.items - 1) / plan.rows.items, body);
}

}  // namespace lehmer::gpu
