#include "engine/gpu/twiddles.h"

#include <cstdlib>
#include <map>

namespace lehmer::gpu {
namespace {

using kernel::Index;
using kernel::RawArray;

/// The powers that are read are 1 and its multiples of this. Their neighbours cost three operations
/// each, since the products with power 1 and with its conjugate share half. A read costs eight.
constexpr int kAnchorStep = 3;

/// The power that `power` is made from, among those up to `highest`; itself if it is read.
int anchor_of(int power, int highest) {
  const int nearest = (std::abs(power) + 1) / kAnchorStep * kAnchorStep;
  return nearest > highest ? power : power < 0 ? -nearest : nearest;
}

}  // namespace

Twiddles::Twiddles(const Ring& ring, const TileLayout& layout, bool tabled,
                   const std::optional<Twist>& twist, Tables& tables)
    : ring_{&ring}, radices_{layout.pass().radices}, tabled_{tabled} {
  const PassOrder& order = layout.order();
  // Only the row pass has so many rows to twist that their tables must be kept short.
  if (twist && tabled && layout.kind() == PassKind::kRows && order.has_twiddles(1)) {
    inner_ = layout.stride(1);
  }
  for (std::size_t stage = 0; order.has_twiddles(stage); ++stage) {
    const std::uint32_t stride = layout.stride(stage);
    const std::uint32_t blocks = stage == 1 && inner_ != 1 ? radices_[0] : 1;
    const std::uint32_t pitch = blocks * stride;
    const std::uint32_t count = pitch * radices_[stage];
    const std::uint32_t bias = order.centre(stage) * blocks + (blocks == 1 ? 0 : order.centre(0));
    const auto power = [&](std::uint32_t i) {
      const std::uint64_t frequency = i / pitch * blocks + i % pitch / stride + count - bias;
      return frequency * (layout.goes_by_position(stage) ? i % stride : order.position(i % stride));
    };
    const bool rests = stage == 0 && !twist && !ring.conjugate_inverts();
    const RootScale scale{.kind = rests ? RootScale::Kind::kResting : RootScale::Kind::kPlain};
    const bool is_twisted = stage == 0 && twist && tabled;
    stages_.push_back(
        {is_twisted ? RootTable{} : tables.add_factors(ring, count, count, power, scale), pitch,
         rests || blocks != 1 ? std::nullopt : std::optional{order.centre(stage)}});
  }
  if (twist) {
    add_twist(layout, *twist, tables);
  }
  if (const std::uint32_t radix = radices_[0]; layout.pass().turned) {
    turns_ = tables.add_roots(ring, radix * radix, radix,
                              [&](std::uint32_t i) { return i / radix * (i % radix); });
  }
}

void Twiddles::add_twist(const TileLayout& layout, const Twist& twist, Tables& tables) {
  const std::uint32_t radix = radices_[0];
  const std::uint32_t stride = layout.stride(0);
  const std::uint32_t centre = layout.order().centre(0);
  // `power` is of the row's frequency, the value's number, and the butterfly's place in the pitch.
  const auto add = [&](std::uint32_t values, std::uint32_t pitch, RootScale scale,
                       const auto& power) {
    const auto rows = static_cast<std::uint32_t>(twist.frequencies.size());
    const auto of_entry = [&](std::uint32_t i) {
      return power(std::uint64_t{twist.frequencies[i / pitch / values]}, i / pitch % values,
                   i % pitch);
    };
    return tables.add_factors(*ring_, rows * values * pitch, twist.order, of_entry, scale);
  };
  const std::uint32_t twist_centre = tabled_ ? 0 : centre;
  twist_ = {add(radix, inner_, deferred(0) ? twist.scale : RootScale{},
                [&](std::uint64_t frequency, std::uint32_t j, std::uint32_t low) {
                  return frequency * (j * stride + low + twist.order - twist_centre * stride);
                }),
            inner_, inner_ == 1 ? std::optional{twist_centre} : std::nullopt};
  if (!tabled_) {
    common_twist_ =
        add(1, stride, twist.scale, [&](std::uint64_t frequency, std::uint32_t, std::uint32_t low) {
          return frequency * (low + centre * stride);
        });
    return;
  }
  const auto power = [&, step = twist.order / layout.pass().length()](
                         std::uint64_t frequency, std::uint32_t output, std::uint32_t position) {
    return (frequency + output * step + twist.order - centre * step) * position;
  };
  const auto deferred_power = [&](std::uint64_t frequency, std::uint32_t j, std::uint32_t output) {
    return power(frequency, output, j * inner_);
  };
  stages_[0] = deferred(0) ? Layer{add(radices_[1], radix, {}, deferred_power), radix, 0}
                           : Layer{add(radix, stride, twist.scale, power), stride, std::nullopt};
}

Element Twiddles::common_twist(const RawArray& tables, const Site& site) const {
  const Index index{site.twist_row.value() * stages_[0].pitch + site.low.traced, site.low.fixed};
  // No other group reads these, and there are enough of them to crowd the cache.
  return load_root(*ring_, tables, common_twist_, index, Direction::kForward,
                   {.keep = Bool{false}});
}

Twiddling Twiddles::before(const RawArray& tables, const Site& site, Direction direction) const {
  if (site.stage == 1 && site.twist_row && deferred(0)) {
    const Index first =
        *site.twist_row * (radices_[0] * radices_[1]) + site.number.value() / inner_;
    return read_all(tables, stages_[0], first, direction);
  }
  if (site.stage != 0 || !site.twist_row) {
    return [](Elements&) {};
  }
  const Index first = *site.twist_row * (radices_[0] * inner_) + site.low.value() % inner_;
  return tabled_ ? read_all(tables, twist_, first, direction)
                 : multiply_out(tables, twist_, radices_[0], first, std::nullopt, direction,
                                std::nullopt);
}

Twiddling Twiddles::after(const RawArray& tables, const Site& site, Direction direction) const {
  if (site.stage >= stages_.size() || deferred(site.stage)) {
    return [](Elements&) {};
  }
  const Layer& layer = stages_[site.stage];
  const std::uint32_t radix = radices_[site.stage];
  const bool twists = site.stage == 0 && site.twist_row;
  if (tabled_) {
    const Index first = twists ? *site.twist_row * (radix * layer.pitch) + site.low.value()
                        : site.stage == 1 && inner_ != 1 ? site.number
                                                         : site.low;
    return read_all(tables, layer, first, direction);
  }
  std::optional<Element> common;
  if (twists) {
    common = ring_->conjugate_if(direction == Direction::kInverse,
                                 site.common ? *site.common : common_twist(tables, site));
  }
  return multiply_out(tables, layer, radix, site.low, common, direction, site.turning);
}

Twiddling Twiddles::read_all(const RawArray& tables, const Layer& layer, const Index& first,
                             Direction direction) const {
  return [=, this](Elements& values) {
    for (std::uint32_t j = 0; j < values.size(); ++j) {
      if (j != layer.centre) {
        values[j] = times_root(*ring_, tables, layer.table, first.plus(j * layer.pitch), direction,
                               values[j]);
      }
    }
  };
}

Twiddling Twiddles::multiply_out(const RawArray& tables, const Layer& layer, std::uint32_t radix,
                                 const Index& first, const std::optional<Element>& common,
                                 Direction direction, const std::optional<Turning>& turning) const {
  const auto centre = static_cast<int>(layer.centre.value_or(0));
  const int highest = static_cast<int>(radix) - 1 - centre;
  std::map<int, Element> entries;
  for (int power = 1; power <= highest; ++power) {
    if (power == 1 || anchor_of(power, highest) == power) {
      const Index index = first.plus(static_cast<std::uint32_t>(centre + power) * layer.pitch);
      entries[power] = load_root(*ring_, tables, layer.table, index, direction);
      if (turning) {
        const Index turn{turning->steps, static_cast<std::uint32_t>(power) * radix};
        entries[power] = times_root(*ring_, tables, turns_, turn, direction, entries[power]);
      }
    }
  }
  return [=, this](Elements& values) {
    // Nothing stands for 1. Compilers merge the products that this repeats.
    using Factor = std::optional<Element>;
    const auto times_power = [&](const Factor& factor, int power) -> Factor {
      if (power == 0) {
        return factor;
      }
      const Element entry = ring_->conjugate_if(power < 0, entries.at(std::abs(power)));
      return factor ? ring_->multiply(*factor, entry) : entry;
    };
    const auto weighted = [&](const Element& value) {
      return turning ? ring_->times_weight(value, turning->weight, direction) : value;
    };
    for (int power = -centre; Element & value : values) {
      // Without a common factor, a negative power is the conjugate of the positive one.
      const int own = common ? power : std::abs(power);
      const int anchor = anchor_of(own, highest);
      const int first_part = anchor == 0 ? own : anchor;
      if (const Factor first_factor = times_power(common, first_part)) {
        const Element factor = *times_power(weighted(*first_factor), own - first_part);
        value = ring_->multiply(value, ring_->conjugate_if(own != power, factor));
      } else {
        value = weighted(value);
      }
      ++power;
    }
  };
}

}  // namespace lehmer::gpu
