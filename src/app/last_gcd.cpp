#include "app/last_gcd.h"

#include <utility>

namespace lehmer {

using namespace std::chrono_literals;

void LastGcd::take(const Assignment& work, pm1::Outcome outcome, Locks locks, End end) {
  finish();
  held_ = {work, std::move(outcome), std::move(locks), std::move(end)};
  if (held_->outcome.search.ready_within(250ms)) {
    finish();
  } else {
    notice("the last GCD is running on the CPU");
  }
}

bool LastGcd::spares_test() const {
  return held_ && held_->work.kind != TestKind::kPm1 && held_->outcome.search.ready_within(0ms) &&
         !held_->outcome.search.found().factors.empty();
}

void LastGcd::finish() {
  if (!held_) {
    return;
  }
  while (!held_->outcome.search.ready_within(50ms)) {
    monitor_.stop_if_requested();
  }
  const Held held = *std::exchange(held_, std::nullopt);
  const pm1::Found& found = held.outcome.search.found();
  held.end({.assignment = held.work,
            .errors = held.outcome.errors,
            .transform = held.outcome.transform,
            .factoring = Factoring{held.outcome.bounds, found}});
}

void LastGcd::advanced(std::uint64_t iteration, std::uint64_t total) {
  if (held_ && held_->outcome.search.ready_within(0ms) && !spares_test()) {
    finish();
  }
  Relay::advanced(iteration, total);
}

}  // namespace lehmer
