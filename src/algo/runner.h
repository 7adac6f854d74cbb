#pragma once

#include <cstdint>
#include <optional>

#include "algo/computation.h"

namespace lehmer {

struct Schedule {
  /// Iterations between reports.
  std::uint64_t report_every = 20'000;
  double save_every_seconds = 300;
  /// Stop after this many more iterations, unless the computation ends first.
  std::optional<std::uint64_t> iterations{};
};

/// Runs a computation from `resumed`, or from its start, and returns its verified last value.
/// Faults are rolled back. Throws Stopped or Failure once the work so far is in `saves`.
mpz_class run_to_end(Computation& computation, Supervisor& supervisor, SaveStore& saves,
                     std::optional<Snapshot> resumed, const Schedule& schedule);

}  // namespace lehmer
