#include "engine/gpu/packets.h"

#include <algorithm>

#include "engine/gpu/plan.h"

namespace lehmer::gpu {
namespace {

using kernel::convert;

constexpr std::uint32_t kWidest = 4;

/// Lanes travel in vectors of four, with a narrower one last if that is enough.
std::uint32_t vector_width(std::uint32_t lanes_left) {
  return lanes_left > 2 ? kWidest : lanes_left;
}

/// Never kEmpty; and a packet of zeros, or one in the wrong slot, does not match it.
I32 check_word(const U32& slot, std::span<const I32> values) {
  U32 sum = slot;
  for (const I32& value : values) {
    sum = sum + convert<std::uint32_t>(value);
  }
  return convert<std::int32_t>(sum ^ select(sum == 0x7fffffffU, U32{0x7fffffffU}, U32{~0U}));
}

class Cells {
 public:
  Cells(kernel::Group& group, std::span<const I32> initial) {
    for (const I32& value : initial) {
      cells_.push_back(group.variable(value));
    }
  }

  void set(std::span<const I32> values) const {
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      cells_[i].set(values[i]);
    }
  }

  [[nodiscard]] std::vector<I32> get() const {
    std::vector<I32> values(cells_.size());
    std::ranges::transform(cells_, values.begin(), &kernel::Variable<std::int32_t>::get);
    return values;
  }

 private:
  std::vector<kernel::Variable<std::int32_t>> cells_;
};

}  // namespace

std::uint32_t PacketRegion::end() const {
  const std::uint32_t lanes = values + 1 + (values % kWidest == 2 ? 1 : 0);
  return (start + slots * lanes + kWidest - 1) / kWidest * kWidest;
}

Packets::Packets(kernel::Group& group, kernel::Array<std::int32_t> buffer, PacketRegion region,
                 bool live)
    : group_{&group}, buffer_{buffer}, region_{region}, live_{live} {}

kernel::Index Packets::place(const U32& slot, std::uint32_t first_lane) const {
  return {slot, (region_.start + first_lane * region_.slots) /
                    vector_width(region_.values + 1 - first_lane)};
}

void Packets::store(const U32& slot, std::span<const I32> lanes) const {
  for (std::uint32_t first = 0; first < lanes.size(); first += kWidest) {
    const std::uint32_t width = vector_width(region_.values + 1 - first);
    std::vector<kernel::Operand> vector;
    for (std::size_t lane = first; lane < first + width; ++lane) {
      vector.push_back(lanes[std::min(lane, lanes.size() - 1)].operand());
    }
    buffer_.raw().store(vector, place(slot, first), {.coherent = live_});
  }
}

std::vector<I32> Packets::load(const U32& slot) const {
  std::vector<I32> lanes;
  for (std::uint32_t first = 0; first <= region_.values; first += kWidest) {
    const std::uint32_t width = vector_width(region_.values + 1 - first);
    for (const auto& lane : buffer_.raw().load(kernel::ir::Type::kI32, width, place(slot, first),
                                               {.coherent = live_})) {
      lanes.emplace_back(lane);
    }
  }
  lanes.resize(region_.values + 1);
  return lanes;
}

void Packets::prefetch(const U32& first_slot, std::uint32_t slots) const {
  constexpr std::uint32_t kSlotsInRun = kCacheLineBytes / (kWidest * sizeof(std::int32_t));
  const std::uint32_t vectors = region_.values / kWidest + 1;
  const std::uint32_t last_width = vector_width(region_.values % kWidest + 1);
  const std::uint32_t runs = (slots + kSlotsInRun - 1) / kSlotsInRun;
  group_->loop(group_->item(), vectors * runs, group_->size(), [&](const U32& run) {
    const U32 vector = run / runs;
    const U32 width = select(vector == vectors - 1, U32{last_width}, U32{kWidest});
    buffer_.prefetch(
        {vector * (kWidest * region_.slots) + (first_slot + run % runs * kSlotsInRun) * width,
         region_.start});
  });
}

void Packets::send(const U32& slot, std::span<const I32> values) const {
  std::vector<I32> lanes{values.begin(), values.end()};
  lanes.push_back(check_word(slot, values));
  store(slot, lanes);
}

std::vector<I32> Packets::await(const U32& slot, const U32& patience) const {
  const std::vector<I32> empty(region_.values + 1, PacketRegion::kEmpty);
  const Cells cells{*group_, empty};
  const auto tries = group_->variable(U32{0});
  group_->repeat([&] {
    const std::vector<I32> lanes = load(slot);
    cells.set(lanes);
    tries.set(tries.get() + 1U);
    I32 least = lanes.back();
    for (std::size_t i = 0; i + 1 < lanes.size(); ++i) {
      least = min(least, lanes[i]);
    }
    return (least == PacketRegion::kEmpty) & (tries.get() < patience);
  });
  store(slot, empty);
  return cells.get();
}

Packet Packets::receive(const U32& slot, const U32& patience) const {
  std::vector<I32> values = live_ ? await(slot, patience) : load(slot);
  const I32 check = values.back();
  values.pop_back();
  const Bool intact = check == check_word(slot, values);
  return {std::move(values), intact};
}

std::vector<I32> change_when(kernel::Group& group, const Bool& condition,
                             std::span<const I32> values,
                             const std::function<std::vector<I32>()>& change) {
  const Cells cells{group, values};
  group.when(condition, [&] { cells.set(change()); });
  return cells.get();
}

}  // namespace lehmer::gpu
