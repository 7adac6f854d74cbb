#include "engine/gpu/global_tile.h"

namespace lehmer::gpu {

std::vector<Elements> GlobalTile::load(std::size_t stage) const {
  const kernel::Caching caching{.keep = drops_reads_ ? std::optional{Bool{false}} : std::nullopt};
  std::vector<Elements> rounds;
  for (const Butterfly& butterfly : tile_->butterflies(stage)) {
    Elements& values = rounds.emplace_back();
    for (std::uint32_t j = 0; j < tile_->layout().radix(stage); ++j) {
      values.push_back(
          tile_->ring().load(data_, map_(butterfly, j).index, Tightness::kReduced, caching));
    }
  }
  return rounds;
}

void GlobalTile::store(const Butterfly& butterfly, const Elements& values) const {
  for (std::uint32_t j = 0; j < values.size(); ++j) {
    const GlobalAccess access = map_(butterfly, j);
    tile_->ring().store(data_, access.index, values[j], Tightness::kReduced, {.keep = access.keep});
  }
}

void GlobalTile::start_inverse(const std::vector<Elements>& rounds) const {
  tile_->for_each(tile_->layout().last_stage(), [&](const Butterfly& butterfly) {
    Elements values = rounds[butterfly.round];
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
