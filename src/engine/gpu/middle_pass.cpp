#include "engine/gpu/middle_pass.h"

#include "engine/gpu/global_tile.h"

namespace lehmer::gpu {
namespace {

Twist twist_of(const Plan& plan) {
  Twist twist{std::vector<std::uint32_t>(plan.columns.length()), plan.row_count()};
  const PassOrder order{plan.columns};
  for (std::uint32_t row = 0; row < twist.frequencies.size(); ++row) {
    twist.frequencies[row] = order.frequency(row);
  }
  return twist;
}

}  // namespace

MiddlePass::MiddlePass(const Job& job, std::size_t ring)
    : job_{&job}, transform_{job.rings[ring], job.plan.middle.value(), PassKind::kMiddle,
                             job.plan.tabled, twist_of(job.plan),      tables_} {}

TracedKernel MiddlePass::transform(Direction direction) const {
  const Plan& plan = job_->plan;
  const TileLayout& layout = transform_.layout;
  const std::uint32_t width = layout.pass().lines;
  const std::uint32_t row_length = plan.rows.length();
  const std::uint32_t tiles = row_length / width;
  const std::uint32_t tasks = plan.columns.length() * tiles;
  const bool forward = direction == Direction::kForward;

  const auto body = [&](Group& group) {
    const RawArray tables = declare_tables(group);
    const RawArray data = group.output<std::uint32_t>().raw();
    const U32 kept_columns = group.scalar<std::uint32_t>();
    const Tile tile{group, transform_, declare_local(group, transform_.local_bytes()).raw(),
                    tables};
    const U32 row = group.index() / tiles;
    const U32 column = group.index() % tiles * width;
    const GlobalMap map = [&](const Butterfly& butterfly, std::uint32_t j) {
      const bool is_first = butterfly.stage == 0;
      const U32 position = is_first ? butterfly.low.value() : butterfly.output;
      const std::uint32_t step = is_first ? layout.stride(0) : layout.output_step();
      const U32 start = row * plan.column_count() + column + butterfly.line;
      return GlobalAccess{{start + position * row_length, j * step * row_length},
                          column < kept_columns};
    };
    const GlobalTile global{tile, data, map, plan.drops_reads};
    if (forward) {
      tile.forward(global.load(0), row);
      global.finish_forward();
    } else {
      global.start_inverse(global.load(layout.last_stage()));
      tile.inverse([&](const Butterfly& butterfly,
                       const Elements& values) { global.store(butterfly, values); },
                   row);
    }
  };
  return trace_pass(forward ? "middle_forward" : "middle_inverse", *job_, layout.pass(), true,
                    tasks, body);
}

}  // namespace lehmer::gpu
