#pragma once

#include <memory>
#include <optional>

#include "algo/pm1/bounds.h"
#include "algo/pm1/factor_search.h"
#include "algo/pm1/second_stage.h"
#include "algo/runner.h"

/// Pollard's P-1 factoring, with base 3. Its iterations are the bits of stage 1's exponent, and
/// then the primes of stage 2.
namespace lehmer::pm1 {

struct Job {
  Exponent exponent = 0;
  Request request{};
  /// The product of the known factors.
  mpz_class known = 1;
  /// For a new run whose request has no bound.
  Bounds default_bounds{};
  /// A test waits, so P-1 gives way: bounds that are ours to choose may be none, if it would not
  /// repay its time, and a stage 2 that does not fit is left out.
  bool before_test = false;
  TransformChoice transform{};
  MemoryLimit memory{};
  std::uint32_t longest_block = 1000;
  Schedule schedule{};
};

/// The device's part is done and saved; the last GCD may still be running.
struct Outcome {
  /// What was covered. B2 is B1 if a factor from stage 1 cut stage 2 short, and less than was asked
  /// if memory did.
  Bounds bounds;
  FactorSearch search;
  /// Those of this call.
  std::uint64_t iterations = 0;
  ErrorCounts errors{};
  Transform transform{};
};

/// Runs from the newest save. Nothing if P-1 is skipped. Throws Stopped or Failure once the work so
/// far is in `saves`.
std::optional<Outcome> run(const Job& job, Backend& backend, SaveStore& saves, Monitor& monitor);

/// Stage 1, on a supervisor whose request is for factoring.
std::unique_ptr<Computation> make_first_stage(Supervisor& supervisor, std::uint64_t b1,
                                              std::uint32_t longest_block);

}  // namespace lehmer::pm1
