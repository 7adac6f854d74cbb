#pragma once

#include <cstdint>
#include <vector>

#include "algo/snapshot.h"
#include "algo/supervisor.h"

namespace lehmer {

/// Where a computation can be checked, and what that costs. All are counts of iterations.
struct CheckRhythm {
  /// Checks are possible at multiples of this.
  std::uint64_t stride = 1;
  std::uint64_t cost = 0;
  /// The distance between checks while nothing goes wrong.
  std::uint64_t usual_gap = 0;
  /// Where the last check before the end belongs.
  std::uint64_t last = 0;
};

/// A long sequence of squarings with its own checks, as `run_to_end` drives it. Every method that
/// uses the engine may throw Fault; `restore` must follow.
class Computation {
 public:
  Computation() = default;
  Computation(const Computation&) = delete;
  Computation& operator=(const Computation&) = delete;
  virtual ~Computation() = default;

  [[nodiscard]] virtual std::uint64_t length() const = 0;
  [[nodiscard]] virtual Snapshot start() const = 0;
  /// Valid after `restore`.
  [[nodiscard]] virtual CheckRhythm rhythm() const = 0;

  /// Loads the registers. False means that the snapshot is wrong, and not the device.
  [[nodiscard]] virtual bool restore(const Snapshot& snapshot) = 0;
  /// Queues work towards `target`, and returns the iteration reached: a later one, unless a stop is
  /// requested.
  virtual std::uint64_t advance(std::uint64_t target) = 0;
  /// The low bits of the present value.
  virtual std::uint64_t res64() = 0;
  /// The present state. With `check`, at a multiple of the stride, it is verified as well.
  virtual Snapshot capture(bool check) = 0;
  /// At the last iteration: the verified value. `anchor` is the latest checked snapshot.
  virtual mpz_class finish(const Snapshot& anchor) = 0;

  /// The power of two that the engine's value is multiplied by.
  [[nodiscard]] virtual std::uint32_t shift() const { return 0; }
  /// Hears of a snapshot about to be saved, and names the saves that must not be dropped.
  virtual std::vector<std::uint64_t> saving(const Snapshot& /*snapshot*/) { return {}; }
};

}  // namespace lehmer
