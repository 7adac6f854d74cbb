#include "engine/cpu/shares.h"

namespace lehmer::cpu {
namespace {

/// Fewer would not repay starting with a cold cache.
constexpr std::size_t kLeastWorthSplitting = 4;

}  // namespace

void Shares::assign(int member, Range items) {
  const std::lock_guard lock{runs_[member].mutex};
  runs_[member].items = items;
}

std::optional<Shares::Item> Shares::take(int member) {
  const std::lock_guard lock{runs_[member].mutex};
  Range& items = runs_[member].items;
  if (items.first == items.end) {
    return std::nullopt;
  }
  const std::size_t index = items.first++;
  return Item{index, items.first == items.end};
}

bool Shares::steal(int member, const std::function<void(std::size_t)>& prepare) {
  for (std::size_t distance = 1; distance < runs_.size(); ++distance) {
    Run& other = runs_[(member + distance) % runs_.size()];
    std::unique_lock lock{other.mutex, std::try_to_lock};
    if (lock && other.items.end - other.items.first >= kLeastWorthSplitting) {
      const Range stolen{(other.items.first + other.items.end) / 2, other.items.end};
      other.items.end = stolen.first;
      prepare(stolen.first - 1);
      lock.unlock();
      assign(member, stolen);
      return true;
    }
  }
  return false;
}

}  // namespace lehmer::cpu
