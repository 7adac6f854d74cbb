#include "engine/gpu/tile.h"

#include <algorithm>
#include <utility>

namespace lehmer::gpu {
namespace {

/// Twiddle 4 h + l is the product of powers 4 h and l, and the third of each is the product of the
/// first two: four reads serve sixteen values. Reading all is 8% slower on an H100.
constexpr std::uint32_t kTwiddleSplit = 4;

/// A forward stage ends with its twiddles, and an inverse one starts with them.
Tightness between_stages(Direction direction) {
  return direction == Direction::kForward ? Tightness::kReduced : Tightness::kLoose;
}

/// `function` of the item's butterfly in a later round. Where that is the first round's value plus
/// a constant, it is traced so, and costs no arithmetic and no register.
template <class Function>
Index in_round(const Function& function, const U32& item, std::uint32_t items, std::uint32_t first,
               std::uint32_t count) {
  const std::uint32_t offset = function(first) - function(0U);
  bool shifts = first + items <= count && function(first) >= function(0U);
  for (std::uint32_t i = 0; i < items && shifts; ++i) {
    shifts = function(first + i) == function(i) + offset;
  }
  if (shifts) {
    return {function(item), offset};
  }
  return function(first + items <= count ? item + first : min(item + first, U32{count - 1}));
}

/// `of` applies a function of the butterfly's number.
template <class Of>
Butterfly make_butterfly(const TileLayout& layout, std::size_t stage, const U32& item,
                         const Of& of) {
  return {.stage = stage,
          .round = 0,
          .number = of([](const auto& u) { return u; }),
          .active = true,
          .address = of([&](const auto& u) { return layout.address(stage, u); }),
          .line = layout.line(stage, item),
          .low = of([&](const auto& u) { return layout.low(stage, u); }),
          .frequency = of([&](const auto& u) { return layout.frequency(u); }).value()};
}

}  // namespace

TileTransform::TileTransform(std::shared_ptr<const Ring> of_ring, const PassPlan& pass,
                             bool joins_lines, bool reads_all, const std::optional<Twist>& twist,
                             Tables& tables)
    : ring{std::move(of_ring)},
      layout{pass, joins_lines, ring->element_bytes()},
      tabled{reads_all || !ring->conjugate_inverts()},
      scales{!twist && !ring->conjugate_inverts()} {
  for (std::size_t stage = 0; stage < layout.last_stage(); ++stage) {
    const std::uint32_t stride = layout.stride(stage);
    const std::uint32_t order = stride * layout.radix(stage);
    twiddles.push_back(tables.add_roots(
        *ring, order, order, [=](std::uint32_t i) { return i / stride * (i % stride); },
        {.kind = scales && stage == 0 ? RootScale::Kind::kResting : RootScale::Kind::kPlain}));
  }
  if (twist) {
    const auto add = [&](std::uint32_t count, std::uint64_t step, RootScale scale) {
      const auto rows = static_cast<std::uint32_t>(twist->frequencies.size());
      return tables.add_roots(
          *ring, rows * count, twist->order,
          [&](std::uint32_t i) { return step * (i % count) * twist->frequencies[i / count]; },
          scale);
    };
    twist_high = add(layout.radix(0), layout.stride(0), {});
    twist_low = add(layout.stride(0), 1, twist->scale);
  }
}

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
  const std::uint32_t items = group_->size();
  const std::uint32_t count = layout().butterflies(stage);
  std::vector<Butterfly> result;
  for (std::uint32_t round = 0; round < layout().rounds(stage); ++round) {
    const std::uint32_t first = round * items;
    const auto of = [&](const auto& function) {
      return in_round(function, item, items, first, count);
    };
    result.push_back(make_butterfly(layout(), stage, item, of));
    result.back().round = round;
    result.back().active = first + items <= count ? Bool{true} : item < count - first;
  }
  return result;
}

void Tile::for_each(std::size_t stage, const std::function<void(const Butterfly&)>& body) const {
  if (loops(stage)) {
    const U32 item = group_->item();
    group_->loop(item, layout().butterflies(stage), group_->size(), [&](const U32& number) {
      body(make_butterfly(layout(), stage, item,
                          [&](const auto& function) { return Index{function(number)}; }));
    });
    return;
  }
  for (const Butterfly& butterfly : butterflies(stage)) {
    group_->when(butterfly.active, [&] { body(butterfly); });
  }
}

Index Tile::slot(const Butterfly& butterfly, std::uint32_t j, std::uint32_t line) const {
  return butterfly.address.plus(j * layout().pitch(butterfly.stage) + line);
}

Elements Tile::read(const Butterfly& butterfly, Direction direction, std::uint32_t line) const {
  Elements values;
  for (std::uint32_t j = 0; j < layout().radix(butterfly.stage); ++j) {
    values.push_back(ring().load(local_, slot(butterfly, j, line), between_stages(direction), {}));
  }
  return values;
}

void Tile::write(const Butterfly& butterfly, const Elements& values, Direction direction,
                 std::uint32_t line) const {
  for (std::uint32_t j = 0; j < values.size(); ++j) {
    ring().store(local_, slot(butterfly, j, line), values[j], between_stages(direction), {});
  }
}

Twiddles Tile::fetch_powers(std::uint32_t count,
                            const std::function<Element(std::uint32_t)>& entry) const {
  const std::uint32_t split = transform_->tabled ? count : kTwiddleSplit;
  Twiddles twiddles;
  for (std::uint32_t j = 1; j < count; j += j < split ? 1 : split) {
    Elements& list = j < split ? twiddles.low : twiddles.high;
    const bool derived = !transform_->tabled && list.size() == 2;
    list.push_back(derived ? ring().multiply(list[0], list[1]) : entry(j));
  }
  return twiddles;
}

Twiddles Tile::fetch(const Butterfly& butterfly, Direction direction,
                     const std::optional<U32>& twist_row) const {
  const std::uint32_t stride = layout().stride(butterfly.stage);
  const auto entry = [&](std::uint32_t j) {
    return load_root(ring(), tables_, transform_->twiddles[butterfly.stage],
                     butterfly.low.plus(j * stride), direction);
  };
  Twiddles twiddles = fetch_powers(layout().radix(butterfly.stage), entry);
  if (transform_->scales && butterfly.stage == 0) {
    twiddles.zeroth = entry(0);
  }
  if (twist_row && butterfly.stage == 0) {
    const Index index{*twist_row * stride + butterfly.low.traced, butterfly.low.fixed};
    twiddles.twist_low = load_root(ring(), tables_, transform_->twist_low, index, direction);
  }
  return twiddles;
}

void Tile::apply(const Twiddles& twiddles, Elements& values) const {
  const auto times = [this](const std::optional<Element>& a, const Element& b) {
    return a ? ring().multiply(*a, b) : b;
  };
  values[0] = times(twiddles.zeroth, values[0]);
  const std::size_t split = twiddles.low.size() + 1;
  std::optional<Element> high = twiddles.twist_low;
  for (std::size_t j = 0; j < values.size(); ++j) {
    if (j % split != 0) {
      values[j] = ring().multiply(values[j], times(high, twiddles.low[j % split - 1]));
      continue;
    }
    if (j != 0) {
      high = times(twiddles.twist_low, twiddles.high[j / split - 1]);
    }
    values[j] = times(high, values[j]);
  }
}

void Tile::twist(Elements& values, const std::optional<U32>& twist_row, Direction direction) const {
  if (!twist_row) {
    return;
  }
  const auto entry = [&](std::uint32_t j) {
    return load_root(ring(), tables_, transform_->twist_high, {*twist_row * layout().radix(0), j},
                     direction);
  };
  apply(fetch_powers(layout().radix(0), entry), values);
}

void Tile::exchange_after(std::size_t stage) const {
  if (group_->has(kernel::Feature::kSubgroups) && layout().stays_in_subgroup(stage)) {
    group_->subgroup_barrier();
  } else {
    group_->barrier();
  }
}

void Tile::forward(const std::function<Elements(const Butterfly&)>& source,
                   const std::optional<U32>& twist_row) const {
  for (std::size_t stage = 0; stage < layout().last_stage(); ++stage) {
    for_each(stage, [&](const Butterfly& butterfly) {
      Elements values = stage == 0 ? source(butterfly) : read(butterfly, Direction::kForward);
      twist(values, stage == 0 ? twist_row : std::nullopt, Direction::kForward);
      ring().dft(values, Direction::kForward);
      apply(fetch(butterfly, Direction::kForward, twist_row), values);
      write(butterfly, values, Direction::kForward);
    });
    exchange_after(stage);
  }
}

void Tile::inverse(const std::function<void(const Butterfly&, Elements)>& sink,
                   const std::optional<U32>& twist_row) const {
  for (std::size_t stage = layout().last_stage(); stage-- > 0;) {
    // The first round needs its twiddles at once, so a few travel while the barrier waits.
    std::optional<Twiddles> first;
    if (!transform_->tabled) {
      first = fetch(butterflies(stage).front(), Direction::kInverse, twist_row);
    }
    exchange_after(stage);
    for_each(stage, [&](const Butterfly& butterfly) {
      Elements values = read(butterfly, Direction::kInverse);
      apply(
          first && butterfly.round == 0 ? *first : fetch(butterfly, Direction::kInverse, twist_row),
          values);
      ring().dft(values, Direction::kInverse);
      if (stage == 0) {
        twist(values, twist_row, Direction::kInverse);
        sink(butterfly, std::move(values));
      } else {
        write(butterfly, values, Direction::kInverse);
      }
    });
  }
}

}  // namespace lehmer::gpu
