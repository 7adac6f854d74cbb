#include "engine/gpu/row_pass.h"

#include "engine/gpu/data_layout.h"
#include "engine/gpu/global_tile.h"
#include "engine/gpu/status.h"

namespace lehmer::gpu {
namespace {

/// The values of a last-stage butterfly in both lines.
class PartnerLines {
 public:
  /// Transforms them. With `in_memory` they then wait in the tile, since residues of both lines
  /// and the temporaries of their products do not fit in the registers that let many items run.
  PartnerLines(Group& group, const Tile& tile, const Butterfly& butterfly, bool in_memory)
      : group_{&group}, tile_{&tile}, butterfly_{butterfly}, in_memory_{in_memory} {
    for_each_line([this](const Index& line) {
      Elements values = tile_->read(butterfly_, Direction::kForward, line);
      tile_->ring().dft(values, Direction::kForward);
      if (in_memory_) {
        tile_->write(butterfly_, values, Direction::kForward, line);
      } else {
        lines_.push_back(std::move(values));
      }
    });
  }

  [[nodiscard]] Partners get(std::uint32_t j) const {
    return in_memory_ ? Partners{tile_->at(butterfly_, j, 0), tile_->at(butterfly_, j, 1)}
                      : Partners{lines_[0][j], lines_[1][j]};
  }

  void set(std::uint32_t j, const Partners& value) {
    if (in_memory_) {
      tile_->put(butterfly_, j, 0, value.x);
      tile_->put(butterfly_, j, 1, value.y);
    } else {
      lines_[0][j] = value.x;
      lines_[1][j] = value.y;
    }
  }

  /// Transforms them back, into the tile.
  void finish() {
    auto held = lines_.begin();
    for_each_line([&](const Index& line) {
      Elements values = in_memory_ ? tile_->read(butterfly_, Direction::kForward, line) : *held++;
      tile_->ring().dft(values, Direction::kInverse);
      tile_->write(butterfly_, values, Direction::kInverse, line);
    });
  }

 private:
  void for_each_line(const std::function<void(const Index&)>& body) const {
    if (in_memory_) {
      group_->loop(0U, 2U, 1U, body);
    } else {
      body(0);
      body(1);
    }
  }

  Group* group_;
  const Tile* tile_;
  Butterfly butterfly_;
  bool in_memory_;
  std::vector<Elements> lines_;
};

RootScale twist_scale(const Plan& plan, const Ring& ring) {
  RootScale scale{plan.pair_count() / plan.product_scale(), RootScale::Kind::kTwist};
  for (const PassPlan& pass : {plan.columns, plan.middle.value_or(PassPlan{}), plan.rows}) {
    for (const std::uint32_t radix : pass.radices) {
      scale.gain *= ring.gain(radix);
    }
  }
  return scale;
}

/// Tables never change, so they may be read while the kernel before still drains.
bool reads_ahead(const Plan& plan, RowWork work) {
  return plan.rows.eager && work == RowWork::kSquare;
}

Elements conjugate_if(const Bool& condition, const Ring& ring, Elements values) {
  for (Element& value : values) {
    value = ring.conjugate_if(condition, value);
  }
  return values;
}

}  // namespace

RowPass::RowPass(const Job& job, std::size_t ring)
    : job_{&job},
      briefs_{ring == 0},
      tasks_{job.plan, *job.rings[ring]},
      transform_{job.rings[ring],
                 job.plan.rows,
                 PassKind::kRows,
                 job.plan.tabled,
                 Twist{tasks_.frequencies(), job.plan.pair_count(),
                       twist_scale(job.plan, *job.rings[ring])},
                 tables_},
      row_roots_{tables_.add_roots(
          *transform_.ring, tasks_.count(), job.plan.pair_count(),
          [this](std::uint32_t task) { return tasks_.frequencies()[task]; }, {4})},
      column_roots_{tables_.add_factors(*transform_.ring, transform_.layout.output_step(),
                                        job.plan.rows.length(), [this](std::uint32_t butterfly) {
                                          const TileLayout& layout = transform_.layout;
                                          return layout.order().frequency(layout.output(butterfly));
                                        })} {}

/// One kernel of the row pass, while it is traced.
class RowKernel {
 public:
  RowKernel(const RowPass& pass, Group& group, RowWork work)
      : pass_{&pass},
        group_{&group},
        work_{work},
        tables_{declare_tables(group)},
        data_{next_buffer()},
        status_{group},
        lucas_lehmer_{group.scalar<std::uint32_t>() != 0U},
        tile_{group, pass.transform_, declare_local(group, pass.transform_.local_bytes()).raw(),
              tables_, work == RowWork::kMultiply ? std::optional{last()} : std::nullopt},
        task_{group.index()} {}

  void trace() {
    switch (work_) {
      case RowWork::kSquare:
        multiply([](const Butterfly&, std::uint32_t) { return std::nullopt; });
        break;
      case RowWork::kMultiply: {
        std::vector<PartnerLines> other;
        // A product is never a Lucas-Lehmer step, but compilers cannot know. Otherwise AMD's holds
        // this transform's addresses and twists in registers for the next. NVIDIA's does not.
        const bool is_nvidia = group_->has(kernel::Feature::kBitFields);
        const U32 task = select(is_nvidia ? Bool{false} : lucas_lehmer_, U32{0}, task_);
        forward(next_buffer(), task);
        for (const Butterfly& butterfly : tile_.butterflies(last())) {
          other.emplace_back(*group_, tile_, butterfly, false);
        }
        group_->barrier();
        multiply([&](const Butterfly& butterfly, std::uint32_t j) {
          return other[butterfly.round].get(j);
        });
        break;
      }
      case RowWork::kMakeFactor:
        make_factor(next_buffer());
        break;
      case RowWork::kMultiplyByDifference: {
        const RawArray left = next_buffer();
        const RawArray right = next_buffer();
        multiply([&](const Butterfly& butterfly, std::uint32_t j) {
          return difference(left, right, butterfly, j);
        });
        break;
      }
    }
  }

 private:
  [[nodiscard]] const Plan& plan() const { return pass_->job_->plan; }
  [[nodiscard]] const Ring& ring() const { return *pass_->transform_.ring; }
  [[nodiscard]] const TileLayout& layout() const { return pass_->transform_.layout; }
  [[nodiscard]] std::size_t last() const { return layout().last_stage(); }
  [[nodiscard]] RawArray next_buffer() const { return group_->output<std::uint32_t>().raw(); }

  /// An item has the same line in every round of the first stage.
  [[nodiscard]] RowTasks::Row row(const U32& task) const {
    return pass_->tasks_.row(*group_, task, layout().line(0, group_->item()));
  }

  [[nodiscard]] GlobalTile global(const RawArray& data, const U32& row) const {
    const GlobalMap map = [this, row, where = DataLayout{plan()}](const Butterfly& butterfly,
                                                                  std::uint32_t j) {
      const std::uint32_t band = j * layout().stride(0);
      return GlobalAccess{where.in_row(row, butterfly.low.value(), band),
                          work_ != RowWork::kMultiply && band < plan().kept_columns()};
    };
    return {tile_, data, map, plan().drops_reads};
  }

  /// `meanwhile` runs while the data is on its way.
  void forward(
      const RawArray& data, const U32& task, const std::function<void()>& meanwhile = [] {}) const {
    const RowTasks::Row own = row(task);
    const GlobalTile source = global(data, own.number);
    if (reads_ahead(plan(), work_)) {
      tile_.read_ahead(Direction::kForward, task);
      source.await_data(0);
    }
    const GlobalTile::Source values = source.load(0);
    meanwhile();
    tile_.forward(
        [&](const Butterfly& b) { return conjugate_if(own.conjugates, ring(), values(b)); }, task);
  }

  /// By what `factor` gives for each value of the last stage; if nothing, by itself.
  void multiply(
      const std::function<std::optional<Partners>(const Butterfly&, std::uint32_t)>& factor) const {
    const auto root_of = [this](const Butterfly& butterfly) {
      return times_root(ring(), tables_, pass_->column_roots_, butterfly.number,
                        Direction::kForward,
                        load_root(ring(), tables_, pass_->row_roots_, task_, Direction::kForward));
    };
    std::optional<Element> first_root;
    // While other groups move their data, a read that misses the unit's cache takes long.
    const bool holds_tables = !pass_->transform_.tabled && !plan().rows.halves;
    if (holds_tables) {
      tile_.hold_twist(task_);
    }
    forward(data_, task_, [&] {
      if (holds_tables) {
        first_root = root_of(tile_.butterflies(last()).front());
      }
      brief_if(reads_ahead(plan(), work_));
    });
    tile_.for_each(last(), [&](const Butterfly& butterfly) {
      const Element root = first_root && butterfly.round == 0 ? *first_root : root_of(butterfly);
      PartnerLines lines{
          *group_, tile_, butterfly,
          ring().element_bytes() > 8 && !ring().conjugate_inverts() && !plan().rows.halves};
      const Elements roots = ring().pair_factors(root, layout().radix(last()));
      for (std::uint32_t j = 0; j < roots.size(); ++j) {
        lines.set(j, ring().pointwise(lines.get(j), factor(butterfly, j), roots[j]));
      }
      lines.finish();
    });
    // Working the addresses out again is cheaper than holding them in registers.
    const RowTasks::Row own = row(group_->pin(task_));
    const GlobalTile target = global(data_, own.number);
    const auto finish = [&](const Butterfly& butterfly, Elements values) {
      group_->when(!own.is_copy, [&] {
        target.store(butterfly, conjugate_if(own.conjugates, ring(), std::move(values)));
      });
    };
    // Lines take turns, half a cache line apart, which suits paired rows and others alike.
    const std::uint32_t step = kCacheLineBytes / 2 / ring().element_bytes();
    const RowTasks& tasks = pass_->tasks_;
    target.prefetch(
        task_, tasks.count(), plan().rows.length() / step, [&](const U32& task, const U32& run) {
          return DataLayout{plan()}.in_row(tasks.row_near(task, run % 2U), run * step, 0).value();
        });
    tile_.inverse(finish, task_);
    brief_if(!reads_ahead(plan(), work_));
  }

  void brief_if(bool now) const {
    if (now && pass_->briefs_) {
      status_.brief(lucas_lehmer_, pass_->job_->words, plan().column_count());
    }
  }

  /// A factor lies in the order in which the last stage's items hold it.
  [[nodiscard]] Index in_factor(const Butterfly& butterfly, std::uint32_t j,
                                std::uint32_t line) const {
    return {task_ * (2 * plan().rows.length()) + butterfly.number.traced,
            butterfly.number.fixed + (2 * j + line) * layout().output_step()};
  }

  void make_factor(const RawArray& factor) const {
    forward(data_, task_);
    tile_.for_each(last(), [&](const Butterfly& butterfly) {
      const PartnerLines lines{*group_, tile_, butterfly, false};
      group_->when(butterfly.active, [&] {
        for (std::uint32_t j = 0; j < layout().radix(last()); ++j) {
          ring().store(factor, in_factor(butterfly, j, 0), lines.get(j).x, Tightness::kReduced, {});
          ring().store(factor, in_factor(butterfly, j, 1), lines.get(j).y, Tightness::kReduced, {});
        }
      });
    });
  }

  [[nodiscard]] Partners difference(const RawArray& left, const RawArray& right,
                                    const Butterfly& butterfly, std::uint32_t j) const {
    const auto at = [&](std::uint32_t line) {
      const auto load = [&](const RawArray& factor) {
        return ring().load(factor, in_factor(butterfly, j, line), Tightness::kReduced,
                           {.keep = Bool{false}});
      };
      return ring().subtract(load(left), load(right));
    };
    return {at(0), at(1)};
  }

  const RowPass* pass_;
  Group* group_;
  RowWork work_;
  // In the order of the kernel's parameters.
  RawArray tables_;
  RawArray data_;
  Status status_;
  Bool lucas_lehmer_;

  Tile tile_;
  U32 task_;
};

TracedKernel RowPass::kernel(RowWork work) const {
  constexpr std::array kNames{"square", "multiply", "make_factor", "multiply_by_difference"};
  // The rings' kernels follow each other, and share nothing. Only reads that pass the unit's own
  // cache by are sure to see the last carry step without a wait.
  const Plan& plan = job_->plan;
  const bool reads_afresh = plan.drops_reads && plan.features.has(kernel::Feature::kCacheHints);
  const Needs needs = reads_ahead(plan, work)                   ? Needs::kItsOwnWait
                      : briefs_ || plan.middle || !reads_afresh ? Needs::kPrevious
                                                                : Needs::kNothing;
  return trace_pass(
      kNames.at(static_cast<std::size_t>(work)), *job_, job_->plan.rows, work != RowWork::kMultiply,
      tasks_.count(), [&](Group& group) { RowKernel{*this, group, work}.trace(); }, needs);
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
