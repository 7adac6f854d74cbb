#include "engine/gpu/tables.h"

namespace lehmer::gpu {

std::uint32_t Tables::add(std::span<const std::uint32_t> words, std::uint32_t entry_bytes) {
  constexpr std::size_t kCacheLineWords = 32;
  const std::size_t start =
      (words_.size() + kCacheLineWords - 1) / kCacheLineWords * kCacheLineWords;
  words_.resize(start);
  words_.insert(words_.end(), words.begin(), words.end());
  return static_cast<std::uint32_t>(start * sizeof(std::uint32_t) / entry_bytes);
}

RootTable Tables::add_roots(const Ring& ring, std::uint32_t count, std::uint32_t order,
                            const std::function<std::uint64_t(std::uint32_t)>& power,
                            RootScale scale) {
  std::vector<std::uint32_t> powers(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    powers[i] = static_cast<std::uint32_t>(power(i) % order);
  }
  const auto add_table = [&](Direction direction) {
    return add(ring.roots(powers, order, scale, direction), ring.element_bytes());
  };
  RootTable table{add_table(Direction::kForward)};
  if (!ring.conjugate_inverts()) {
    table.inverse = add_table(Direction::kInverse);
  }
  return table;
}

Element load_root(const Ring& ring, const kernel::RawArray& tables, RootTable table,
                  const kernel::Index& index, Direction direction) {
  const bool inverse = direction == Direction::kInverse;
  const std::uint32_t offset = inverse && !ring.conjugate_inverts() ? table.inverse : table.forward;
  return ring.conjugate_if(
      inverse && ring.conjugate_inverts(),
      ring.load(tables, {index.traced, index.fixed + offset}, Tightness::kExact, {}));
}

}  // namespace lehmer::gpu
