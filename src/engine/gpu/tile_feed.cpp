#include "engine/gpu/tile_feed.h"

#include <utility>

namespace lehmer::gpu {

std::uint32_t staging_bytes(const PassPlan& pass, std::uint32_t element_bytes) {
  return pass.feed == Feed::kEarly ? pass.length() * pass.lines * element_bytes : 0;
}

kernel::Array<std::int32_t> declare_local(Group& group, std::uint32_t bytes) {
  return group.local<std::int32_t>((bytes + sizeof(std::int32_t) - 1) / sizeof(std::int32_t));
}

TileFeed::TileFeed(Group& group, const Tile& tile, std::size_t stage, RawArray data, GlobalMap map,
                   Feed feed, std::uint32_t tasks)
    : group_{&group},
      tile_{&tile},
      stage_{stage},
      data_{data},
      map_{std::move(map)},
      feed_{feed},
      tasks_{tasks},
      staging_{feed == Feed::kEarly
                   ? declare_local(group,
                                   staging_bytes(tile.layout().pass(), tile.ring().element_bytes()))
                         .raw()
                   : tile.local()} {}

Index TileFeed::staging_slot(const Butterfly& butterfly, std::uint32_t j) const {
  if (feed_ == Feed::kLate) {
    return tile_->slot(butterfly, j);
  }
  return {group_->item(),
          butterfly.round * group_->size() + j * tile_->layout().butterflies(stage_)};
}

void TileFeed::prefetch(const U32& task, const Butterfly& butterfly) const {
  group_->when(task < tasks_, [&] {
    for (std::uint32_t j = 0; j < tile_->layout().radix(stage_); ++j) {
      staging_.copy_async(tile_->ring().lane_type(), 2, staging_slot(butterfly, j), data_,
                          map_(task, butterfly, j).index);
    }
  });
}

void TileFeed::for_each_task(const std::function<void(const U32&)>& body) {
  if (feed_ == Feed::kOnce) {
    body(group_->index());
    return;
  }
  if (prefetches()) {
    tile_->for_each(stage_,
                    [&](const Butterfly& butterfly) { prefetch(group_->index(), butterfly); });
  }
  group_->loop(group_->index(), tasks_, group_->count(), body);
}

void TileFeed::begin(const U32& task) {
  task_ = task;
  loaded_.clear();
  if (prefetches()) {
    group_->await_copies();
    return;
  }
  for (const Butterfly& butterfly : tile_->butterflies(stage_)) {
    Elements& values = loaded_.emplace_back();
    for (std::uint32_t j = 0; j < tile_->layout().radix(stage_); ++j) {
      const GlobalAccess access = map_(task, butterfly, j);
      values.push_back(tile_->ring().load(data_, access.index, {.keep = access.keep}));
    }
  }
}

Elements TileFeed::take(const Butterfly& butterfly) const {
  if (!prefetches()) {
    return loaded_[butterfly.round];
  }
  Elements values;
  for (std::uint32_t j = 0; j < tile_->layout().radix(stage_); ++j) {
    values.push_back(tile_->ring().load(staging_, staging_slot(butterfly, j), {}));
  }
  if (feed_ == Feed::kEarly) {
    prefetch(task_ + group_->count(), butterfly);
  }
  return values;
}

void TileFeed::release(const Butterfly& butterfly) const {
  if (feed_ == Feed::kLate) {
    prefetch(task_ + group_->count(), butterfly);
  }
}

void TileFeed::store(const Butterfly& butterfly, const Elements& values) const {
  for (std::uint32_t j = 0; j < values.size(); ++j) {
    const GlobalAccess access = map_(task_, butterfly, j);
    tile_->ring().store(data_, access.index, values[j], {.keep = access.keep});
  }
}

void TileFeed::load_last_stage() const {
  tile_->for_each(tile_->layout().last_stage(), [this](const Butterfly& butterfly) {
    Elements values = take(butterfly);
    tile_->ring().dft(values, Direction::kInverse);
    tile_->write(butterfly, values);
  });
}

void TileFeed::store_last_stage() const {
  tile_->for_each(tile_->layout().last_stage(), [this](const Butterfly& butterfly) {
    Elements values = tile_->read(butterfly);
    release(butterfly);
    tile_->ring().dft(values, Direction::kForward);
    store(butterfly, values);
  });
}

}  // namespace lehmer::gpu
