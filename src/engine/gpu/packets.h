#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "engine/gpu/integer.h"
#include "kernel/group.h"

namespace lehmer::gpu {

/// A region of global memory with a slot for each sender. A packet is a few integers and a check
/// word: unlike transformed data, damage to them would not show in the round-off.
struct PacketRegion {
  /// What an awaited slot holds before its packet comes. No lane of a packet may equal it.
  static constexpr std::int32_t kEmpty = std::numeric_limits<std::int32_t>::min();

  std::uint32_t start = 0;  ///< In 32-bit words; a multiple of 4.
  std::uint32_t slots = 0;
  std::uint32_t values = 0;

  /// Where the next region may start.
  [[nodiscard]] std::uint32_t end() const;
};

struct Packet {
  std::vector<I32> values;
  Bool intact;
};

/// A PacketRegion inside a kernel.
class Packets {
 public:
  /// `live` packets are received by the kernel that sends them; others by a later kernel.
  Packets(kernel::Group& group, kernel::Array<std::int32_t> buffer, PacketRegion region, bool live);

  /// Asks the cache for so many slots, with the whole group. A receiver that looks before its
  /// packet has come would otherwise wait for main memory.
  void prefetch(const U32& first_slot, std::uint32_t slots) const;
  void send(const U32& slot, std::span<const I32> values) const;
  /// A live packet is looked for up to `patience` times, and its slot is left empty.
  [[nodiscard]] Packet receive(const U32& slot, const U32& patience) const;

 private:
  /// Of the vector that starts with this lane.
  [[nodiscard]] kernel::Index place(const U32& slot, std::uint32_t first_lane) const;
  void store(const U32& slot, std::span<const I32> lanes) const;
  [[nodiscard]] std::vector<I32> load(const U32& slot) const;
  [[nodiscard]] std::vector<I32> await(const U32& slot, const U32& patience) const;

  kernel::Group* group_;
  kernel::Array<std::int32_t> buffer_;
  PacketRegion region_;
  bool live_;
};

/// `values`, or what `change` makes of them in the items where the condition holds. It is a real
/// branch, so a rare change costs the others nothing.
std::vector<I32> change_when(kernel::Group& group, const Bool& condition,
                             std::span<const I32> values,
                             const std::function<std::vector<I32>()>& change);

}  // namespace lehmer::gpu
