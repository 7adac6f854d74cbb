#include "engine/gpu/global_tile.h"

#include <algorithm>
#include <iterator>
#include <ranges>

namespace lehmer::gpu {

GlobalTile::Source GlobalTile::load(std::size_t stage) const {
  Source from_memory = [this](const Butterfly& butterfly) {
    const kernel::Caching caching{.keep = drops_reads_ ? std::optional{Bool{false}} : std::nullopt};
    Elements values;
    for (std::uint32_t j = 0; j < tile_->layout().radix(butterfly.stage); ++j) {
      values.push_back(
          tile_->ring().load(data_, map_(butterfly, j).index, Tightness::kReduced, caching));
    }
    return values;
  };
  if (tile_->loops(stage)) {
    return from_memory;
  }
  std::vector<Elements> rounds;
  std::ranges::transform(
      tile_->butterflies(stage) | std::views::take(rounds_in_flight(tile_->layout().pass(), stage,
                                                                    tile_->ring().element_bytes())),
      std::back_inserter(rounds), from_memory);
  return [rounds = std::move(rounds), from_memory](const Butterfly& butterfly) {
    return butterfly.round < rounds.size() ? rounds[butterfly.round] : from_memory(butterfly);
  };
}

void GlobalTile::await_data(std::size_t stage) const {
  std::ignore = tile_->group().pin(map_(tile_->butterflies(stage).front(), 0).index.traced);
  tile_->group().await_previous_kernel();
}

void GlobalTile::prefetch(const U32& task, std::uint32_t tasks, std::uint32_t runs,
                          const std::function<U32(const U32&, const U32&)>& place) const {
  const std::uint32_t distance = tile_->layout().pass().prefetch;
  const std::uint32_t words = tile_->ring().element_bytes() / sizeof(std::uint32_t);
  Group& group = tile_->group();
  group.when(distance != 0 ? task + distance < tasks : Bool{false}, [&] {
    group.loop(group.item(), runs, group.size(), [&](const U32& run) {
      kernel::In<std::uint32_t>{data_}.prefetch(place(task + distance, run) * words);
    });
  });
}

void GlobalTile::store(const Butterfly& butterfly, const Elements& values) const {
  tile_->group().when(butterfly.active, [&] {
    for (std::uint32_t j = 0; j < values.size(); ++j) {
      const GlobalAccess access = map_(butterfly, j);
      tile_->ring().store(data_, access.index, values[j], Tightness::kReduced,
                          {.keep = access.keep});
    }
  });
}

void GlobalTile::start_inverse(const Source& source) const {
  tile_->for_each(tile_->layout().last_stage(), [&](const Butterfly& butterfly) {
    Elements values = source(butterfly);
    tile_->ring().dft(values, Direction::kInverse);
    tile_->write(butterfly, values, Direction::kInverse);
  });
}

void GlobalTile::finish_forward() const {
  tile_->for_each(tile_->layout().last_stage(), [this](const Butterfly& butterfly) {
    Elements values = tile_->read(butterfly, Direction::kForward);
    tile_->ring().dft(values, Direction::kForward);
    store(butterfly, values);
  });
}

}  // namespace lehmer::gpu
