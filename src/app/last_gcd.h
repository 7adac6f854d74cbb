#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "algo/pm1/pm1.h"
#include "io/result.h"
#include "io/system.h"

namespace lehmer {

/// The last GCD of a worker's P-1, while the device goes on with other work. That work reports
/// through this monitor, which ends the P-1 in passing, or stops a test that has lost its point.
class LastGcd final : public Relay {
 public:
  using Locks = std::vector<std::shared_ptr<ProcessLock>>;
  using End = std::function<void(Result)>;

  explicit LastGcd(Monitor& monitor) : Relay{monitor}, monitor_{monitor} {}

  /// Finishes any earlier P-1 first. A GCD that is quick is waited for, and ended at once.
  void take(const Assignment& work, pm1::Outcome outcome, Locks locks, End end);
  /// The assignment whose P-1 has yet to be ended, if any.
  [[nodiscard]] const Assignment* work() const { return held_ ? &held_->work : nullptr; }
  /// It has a factor, so the test that follows it on its line must stop before it can be ended.
  [[nodiscard]] bool spares_test() const;
  /// Waits for the GCD, if there is one, and ends its P-1. Throws Stopped if a stop is requested
  /// first; the P-1 is saved, and the next start does its GCD again.
  void finish();

  void advanced(std::uint64_t iteration, std::uint64_t total) override;
  bool stop_requested() override { return Relay::stop_requested() || spares_test(); }

 private:
  struct Held {
    Assignment work;
    pm1::Outcome outcome;
    Locks locks;
    End end;
  };

  Monitor& monitor_;
  std::optional<Held> held_;
};

}  // namespace lehmer
