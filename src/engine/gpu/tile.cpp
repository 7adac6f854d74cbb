#include "engine/gpu/tile.h"

#include <algorithm>
#include <utility>

namespace lehmer::gpu {
namespace {

Twiddles::Site site_of(const Butterfly& butterfly, const std::optional<U32>& twist_row) {
  return {butterfly.stage, butterfly.number, butterfly.low, twist_row};
}

/// `function` of the item's butterfly in a later round. Where that is the first round's value plus
/// a constant, it is traced so, and costs no arithmetic and no register.
template <class Function>
Index in_round(const Function& function, const TileLayout& layout, std::size_t stage,
               const U32& item, std::uint32_t round) {
  const std::uint32_t busy = layout.busy_items(stage, round);
  const auto of = [&](const auto& i, std::uint32_t r) {
    return function(layout.dealt(stage, i, r));
  };
  const std::uint32_t offset = of(0U, round) - of(0U, 0);
  bool shifts = busy == layout.busy_items(stage, 0) && of(0U, round) >= of(0U, 0);
  for (std::uint32_t i = 0; i < busy && shifts; ++i) {
    shifts = of(i, round) == of(i, 0) + offset;
  }
  const U32 busy_item = busy == layout.pass().items ? item : min(item, U32{busy - 1});
  return shifts ? Index{of(busy_item, 0), offset} : Index{of(busy_item, round)};
}

/// `of` applies a function of the butterfly's number.
template <class Of>
Butterfly make_butterfly(const TileLayout& layout, std::size_t stage, const U32& item,
                         const Of& of) {
  return {.stage = stage,
          .round = 0,
          .number = of([&](const auto& u) { return layout.in_line(stage, u); }),
          .active = true,
          .address = of([&](const auto& u) { return layout.address(stage, u); }),
          .line = layout.line(stage, item),
          .low = of([&](const auto& u) { return layout.low(stage, u); }),
          .output = of([&](const auto& u) { return layout.output(u); }).value()};
}

}  // namespace

TileTransform::TileTransform(std::shared_ptr<const Ring> of_ring, const PassPlan& pass,
                             PassKind kind, bool reads_all, const std::optional<Twist>& twist,
                             Tables& tables)
    : ring{std::move(of_ring)},
      layout{pass, kind, ring->element_bytes()},
      tabled{reads_all || !ring->conjugate_inverts()},
      twiddles{*ring, layout, tabled, twist, tables} {}

kernel::Array<std::int32_t> declare_local(Group& group, std::uint32_t bytes) {
  return group.local<std::int32_t>((bytes + sizeof(std::int32_t) - 1) / sizeof(std::int32_t));
}

Tile::Tile(Group& group, const TileTransform& transform, RawArray local, RawArray tables,
           std::optional<std::size_t> held_stage)
    : group_{&group},
      transform_{&transform},
      local_{local},
      tables_{tables},
      held_stage_{held_stage} {}

std::vector<Butterfly> Tile::butterflies(std::size_t stage) const {
  const U32 item = group_->item();
  std::vector<Butterfly> result;
  for (std::uint32_t round = 0; round < layout().rounds(stage); ++round) {
    const auto of = [&](const auto& function) {
      return in_round(function, layout(), stage, item, round);
    };
    const std::uint32_t busy = layout().busy_items(stage, round);
    result.push_back(make_butterfly(layout(), stage, item, of));
    result.back().round = round;
    if (stage == 0 && held_stage_ == 0) {
      result.back().line =
          layout().dealt_line(busy == group_->size() ? item : min(item, U32{busy - 1}), round);
    }
    result.back().active = busy == group_->size() ? Bool{true} : item < busy;
  }
  return result;
}

void Tile::for_each(std::size_t stage, const std::function<void(const Butterfly&)>& body) const {
  if (loops(stage)) {
    const U32 item = group_->item();
    const U32 first = layout().dealt(stage, item, 0);
    const std::uint32_t step = layout().round_step(stage);
    const U32 count = layout().butterflies(stage);
    const U32 end =
        step == group_->size() ? count : min(count, first + step * layout().rounds(stage));
    group_->loop(first, end, step, [&](const U32& number) {
      body(make_butterfly(layout(), stage, item,
                          [&](const auto& function) { return Index{function(number)}; }));
    });
    return;
  }
  // Rounds with the same busy items share a branch, so that compilers can overlap them.
  std::vector<Butterfly> rounds = butterflies(stage);
  for (auto next = rounds.begin(); next != rounds.end();) {
    const std::uint32_t busy = layout().busy_items(stage, next->round);
    const bool all_run = layout().pass().halves || (stage == 0 && held_stage_ == 0);
    group_->when(all_run ? Bool{true} : Bool{next->active}, [&] {
      for (; next != rounds.end() && layout().busy_items(stage, next->round) == busy; ++next) {
        next->active = all_run ? next->active : Bool{true};
        body(*next);
      }
    });
  }
}

Index Tile::slot(const Butterfly& butterfly, std::uint32_t j, const Index& line) const {
  return {butterfly.address.traced + line.traced,
          butterfly.address.fixed + line.fixed + j * layout().pitch(butterfly.stage)};
}

std::size_t Tile::held_at(const Butterfly& butterfly, const Index& line) const {
  return butterfly.round * layout().pass().lines + line.fixed;
}

Elements Tile::reorder_blocks(const Elements& values, Direction direction) const {
  const PassOrder& order = layout().order();
  const bool forward = direction == Direction::kForward;
  Elements result = values;
  for (std::uint32_t j = 0; j < values.size(); ++j) {
    const Element& value = values[forward ? j : order.block(j)];
    result[forward ? order.block(j) : j] =
        order.mirrors(j) ? ring().conjugate_if(true, value) : value;
  }
  return result;
}

/// How values lie between this stage and the next: loose only if a product comes first.
Tightness Tile::after_stage(std::size_t stage, Direction direction) const {
  const Direction multiplies_first =
      transform_->twiddles.deferred(stage) ? Direction::kForward : Direction::kInverse;
  return direction == multiplies_first && layout().order().has_twiddles(stage)
             ? Tightness::kLoose
             : Tightness::kReduced;
}

Elements Tile::read(const Butterfly& butterfly, Direction direction, const Index& line) const {
  if (layout().pass().halves) {
    return held_.at(held_at(butterfly, line));
  }
  const Tightness tightness =
      after_stage(butterfly.stage - (direction == Direction::kForward ? 1 : 0), direction);
  Elements values;
  for (std::uint32_t j = 0; j < layout().radix(butterfly.stage); ++j) {
    values.push_back(ring().load(local_, slot(butterfly, j, line), tightness, {}));
  }
  return values;
}

void Tile::write(const Butterfly& butterfly, const Elements& values, Direction direction,
                 const Index& line) const {
  if (layout().pass().halves) {
    held_[held_at(butterfly, line)] = values;
    return;
  }
  const Tightness tightness =
      after_stage(butterfly.stage - (direction == Direction::kForward ? 0 : 1), direction);
  group_->when(butterfly.active, [&] {
    for (std::uint32_t j = 0; j < values.size(); ++j) {
      ring().store(local_, slot(butterfly, j, line), values[j], tightness, {});
    }
  });
}

Element Tile::at(const Butterfly& butterfly, std::uint32_t j, std::uint32_t line) const {
  return ring().load(local_, slot(butterfly, j, line), Tightness::kReduced, {});
}

void Tile::put(const Butterfly& butterfly, std::uint32_t j, std::uint32_t line,
               const Element& value) const {
  ring().store(local_, slot(butterfly, j, line), value, Tightness::kReduced, {});
}

void Tile::exchange_after(std::size_t stage, Direction direction) const {
  if (layout().pass().halves) {
    exchange_halves(stage, direction);
  } else {
    meet_after(stage);
  }
}

void Tile::exchange_halves(std::size_t stage, Direction direction) const {
  const std::size_t from = direction == Direction::kForward ? stage : stage + 1;
  const std::size_t to = direction == Direction::kForward ? stage + 1 : stage;
  const Tightness tightness = after_stage(stage, direction);
  const auto each_value = [this](const Butterfly& butterfly, const auto& body) {
    const std::uint32_t lines = layout().pass().lines / layout().separate_lines(butterfly.stage);
    for (std::uint32_t i = 0; i < lines * layout().radix(butterfly.stage); ++i) {
      body(held_at(butterfly, i % lines), i / lines, slot(butterfly, i / lines, i % lines));
    }
  };
  const auto written = std::exchange(held_, {});
  for (const auto part : {&Element::re, &Element::im}) {
    // An item's first writes go where it alone has read, unless an idle item has copied it.
    if (part == &Element::im || layout().butterflies(from) % group_->size() != 0) {
      group_->barrier();
    }
    for (const Butterfly& butterfly : butterflies(from)) {
      group_->when(butterfly.active, [&] {
        each_value(butterfly, [&](std::size_t held, std::uint32_t j, const Index& index) {
          ring().store_part(local_, index, written.at(held)[j].*part, tightness);
        });
      });
    }
    group_->barrier();
    for (const Butterfly& butterfly : butterflies(to)) {
      each_value(butterfly, [&](std::size_t held, std::uint32_t j, const Index& index) {
        held_[held].resize(layout().radix(to));
        held_[held][j].*part = ring().load_part(local_, index, tightness);
      });
    }
  }
}

void Tile::meet_after(std::size_t stage) const {
  if (group_->has(kernel::Feature::kSubgroups) && layout().stays_in_subgroup(stage)) {
    group_->subgroup_barrier();
  } else {
    group_->barrier();
  }
}

Twiddling Tile::twiddles_after(const Butterfly& butterfly, Direction direction,
                               const std::optional<U32>& twist_row) const {
  Twiddles::Site site = site_of(butterfly, twist_row);
  if (turning_ && butterfly.stage == 0) {
    site.turning = turning_(butterfly);
  }
  site.common = butterfly.round == 0 ? held_twist_ : std::nullopt;
  return transform_->twiddles.after(tables_, site, direction);
}

void Tile::hold_twist(const U32& twist_row) const {
  held_twist_ =
      transform_->twiddles.common_twist(tables_, site_of(butterflies(0).front(), twist_row));
}

void Tile::read_ahead(Direction direction, const std::optional<U32>& twist_row) const {
  const bool reads = layout().pass().eager && !transform_->tabled;
  for (std::size_t stage = 0; reads && stage < layout().last_stage(); ++stage) {
    read_ahead_[stage] = twiddles_after(butterflies(stage).front(), direction, twist_row);
  }
}

/// The first round needs its twiddles at once, so a few travel while the barrier waits.
std::function<void(const Butterfly&, Elements&)> Tile::fetch_and_exchange(
    std::size_t stage, std::optional<std::size_t> exchange, Direction direction,
    const std::optional<U32>& twist_row) const {
  const auto fetch = [=, this](const Butterfly& butterfly) {
    return twiddles_after(butterfly, direction, twist_row);
  };
  Twiddling first;
  if (auto ahead = read_ahead_.extract(stage)) {
    first = std::move(ahead.mapped());
  } else if (exchange && !transform_->tabled) {
    first = fetch(butterflies(stage).front());
  }
  if (exchange) {
    exchange_after(*exchange, direction);
  }
  // Joined lines have the same twiddles, and so have rounds that lie whole blocks apart.
  const bool shares =
      layout().span(stage) > 1 ||
      (first && stage > 0 &&
       layout().round_step(stage) % (layout().pass().lines * layout().stride(stage)) == 0);
  if (!first && shares) {
    first = fetch(butterflies(stage).front());
  }
  return [=](const Butterfly& butterfly, Elements& values) {
    (first && (butterfly.round == 0 || shares) ? first : fetch(butterfly))(values);
  };
}

void Tile::forward(const std::function<Elements(const Butterfly&)>& source,
                   const std::optional<U32>& twist_row) const {
  constexpr Direction kForward = Direction::kForward;
  const Twiddles& twiddles = transform_->twiddles;
  for (std::size_t stage = 0; stage < layout().last_stage(); ++stage) {
    const auto after = fetch_and_exchange(
        stage, stage == 0 ? std::nullopt : std::optional{stage - 1}, kForward, twist_row);
    for_each(stage, [&](const Butterfly& butterfly) {
      Elements values = stage == 0 ? source(butterfly) : read(butterfly, kForward);
      twiddles.before(tables_, site_of(butterfly, twist_row), kForward)(values);
      ring().dft(values, kForward);
      std::rotate(values.begin(), values.end() - layout().order().centre(stage), values.end());
      after(butterfly, values);
      write(butterfly, stage == 0 ? reorder_blocks(values, kForward) : values, kForward);
    });
  }
  exchange_after(layout().last_stage() - 1, kForward);
}

void Tile::inverse(const std::function<void(const Butterfly&, Elements)>& sink,
                   const std::optional<U32>& twist_row) const {
  constexpr Direction kInverse = Direction::kInverse;
  const Twiddles& twiddles = transform_->twiddles;
  for (std::size_t stage = layout().last_stage(); stage-- > 0;) {
    const auto after = fetch_and_exchange(stage, stage, kInverse, twist_row);
    for_each(stage, [&](const Butterfly& butterfly) {
      Elements values = read(butterfly, kInverse);
      if (stage == 0) {
        values = reorder_blocks(values, kInverse);
      }
      after(butterfly, values);
      std::rotate(values.begin(), values.begin() + layout().order().centre(stage), values.end());
      ring().dft(values, kInverse);
      twiddles.before(tables_, site_of(butterfly, twist_row), kInverse)(values);
      if (stage == 0) {
        sink(butterfly, std::move(values));
      } else {
        write(butterfly, values, kInverse);
      }
    });
  }
}

}  // namespace lehmer::gpu
