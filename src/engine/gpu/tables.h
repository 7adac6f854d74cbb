#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/gpu/ring.h"
#include "kernel/group.h"

namespace lehmer::gpu {

/// Where a table of roots of unity lies in its pass's buffer, counted in elements.
struct RootTable {
  std::uint32_t forward = 0;
  std::uint32_t inverse = 0;  ///< Unused where conjugation inverts.
  std::uint32_t count = 0;
};

/// The constants of one pass, gathered in one buffer.
class Tables {
 public:
  /// Returns the offset, counted in entries of `entry_bytes`.
  std::uint32_t add(std::span<const std::uint32_t> words, std::uint32_t entry_bytes);

  using Power = std::function<std::uint64_t(std::uint32_t)>;

  /// Entry i is root(power(i), order), scaled, for `load_root` in the forward direction.
  RootTable add_roots(const Ring& ring, std::uint32_t count, std::uint32_t order,
                      const Power& power, RootScale scale = {});
  /// The same and their inverses, for `times_root`. Floating-point ones may also be loaded.
  RootTable add_factors(const Ring& ring, std::uint32_t count, std::uint32_t order,
                        const Power& power, RootScale scale = {});

  [[nodiscard]] std::span<const std::uint32_t> words() const { return words_; }

 private:
  std::vector<std::uint32_t> words_;
};

/// Declares the tables as a kernel's next parameter. They count as writable, so that compilers read
/// them where the schedule does, instead of holding twiddles in registers across barriers.
inline kernel::RawArray declare_tables(kernel::Group& group) {
  return group.output<std::uint32_t>().raw();
}

Element load_root(const Ring& ring, const kernel::RawArray& tables, RootTable table,
                  const kernel::Index& index, Direction direction,
                  const kernel::Caching& caching = {});
Element times_root(const Ring& ring, const kernel::RawArray& tables, RootTable table,
                   const kernel::Index& index, Direction direction, const Element& value);

}  // namespace lehmer::gpu
