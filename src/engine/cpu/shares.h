#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/cpu/kernels.h"
#include "engine/cpu/team.h"

namespace lehmer::cpu {

/// A run of items for each member of a team. A member that has finished takes over the later half
/// of another's run, so that slow or busy cores do not hold back the rest.
class Shares {
 public:
  struct Item {
    std::size_t index;
    bool last;  ///< Of its run.
  };

  explicit Shares(int members) : runs_(members) {}

  void assign(int member, Range items);

  /// The next of the member's own items.
  std::optional<Item> take(int member);

  /// Gives a member without items some of another's, if any has enough. `prepare` is called with
  /// the item that now ends the other's run, before that can be taken.
  bool steal(int member, const std::function<void(std::size_t)>& prepare);

 private:
  struct alignas(kCacheLine) Run {
    std::mutex mutex;
    Range items{0, 0};
  };

  std::vector<Run> runs_;
};

}  // namespace lehmer::cpu
