#include "engine/gpu/tables.h"

#include "engine/gpu/plan.h"

namespace lehmer::gpu {
namespace {

std::vector<std::uint32_t> powers_of(std::uint32_t count, std::uint32_t order,
                                     const Tables::Power& power) {
  std::vector<std::uint32_t> powers(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    powers[i] = static_cast<std::uint32_t>(power(i) % order);
  }
  return powers;
}

}  // namespace

std::uint32_t Tables::add(std::span<const std::uint32_t> words, std::uint32_t entry_bytes) {
  constexpr std::size_t kCacheLineWords = kCacheLineBytes / sizeof(std::uint32_t);
  const std::size_t start =
      (words_.size() + kCacheLineWords - 1) / kCacheLineWords * kCacheLineWords;
  words_.resize(start);
  words_.insert(words_.end(), words.begin(), words.end());
  return static_cast<std::uint32_t>(start * sizeof(std::uint32_t) / entry_bytes);
}

RootTable Tables::add_roots(const Ring& ring, std::uint32_t count, std::uint32_t order,
                            const Power& power, RootScale scale) {
  const auto roots = ring.roots(powers_of(count, order, power), order, scale, Direction::kForward);
  return {.forward = add(roots, ring.element_bytes()), .count = count};
}

RootTable Tables::add_factors(const Ring& ring, std::uint32_t count, std::uint32_t order,
                              const Power& power, RootScale scale) {
  const std::vector<std::uint32_t> powers = powers_of(count, order, power);
  const auto add_table = [&](Direction direction) {
    return add(ring.factors(ring.roots(powers, order, scale, direction)), ring.element_bytes());
  };
  const std::uint32_t forward = add_table(Direction::kForward);
  return {forward, ring.conjugate_inverts() ? 0 : add_table(Direction::kInverse), count};
}

Element load_root(const Ring& ring, const kernel::RawArray& tables, RootTable table,
                  const kernel::Index& index, Direction direction, const kernel::Caching& caching) {
  return ring.conjugate_if(
      direction == Direction::kInverse,
      ring.load(tables, index.plus(table.forward), Tightness::kExact, caching));
}

Element times_root(const Ring& ring, const kernel::RawArray& tables, RootTable table,
                   const kernel::Index& index, Direction direction, const Element& value) {
  if (ring.conjugate_inverts()) {
    return ring.multiply(value, load_root(ring, tables, table, index, direction));
  }
  const std::uint32_t start = direction == Direction::kForward ? table.forward : table.inverse;
  return ring.times_factor(value, {tables, start, table.count}, index);
}

}  // namespace lehmer::gpu
