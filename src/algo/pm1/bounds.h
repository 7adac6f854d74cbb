#pragma once

#include <optional>

#include "algo/snapshot.h"
#include "engine/engine.h"

namespace lehmer::pm1 {

constexpr std::uint64_t kLeastB1 = 2;
/// Stage 1's exponent has 1.44 bits for each unit of B1, and is held whole.
constexpr std::uint64_t kMostB1 = 1'000'000'000;
constexpr std::uint64_t kMostB2 = 1'000'000'000'000;

/// What an assignment says about its P-1.
struct Request {
  /// A bound of 0 is ours to choose.
  Bounds bounds{};
  /// No factor lies below 2 to this power.
  std::optional<double> factored_bits{};
  /// The primality tests that a factor would spare.
  double tests_saved = 1;
};

/// The depth that GIMPS's trial factoring reaches, about, before a test.
double usual_factored_bits(Exponent p);

/// The chance of a factor from stage 1, and from either stage.
struct Chance {
  double first = 0;
  double any = 0;
};
Chance chance_of_factor(Exponent p, double factored_bits, Bounds bounds);

/// Seconds for each operation, and the room for stage 2's table.
struct Costs {
  double squaring = 0;
  double first_stage_step = 0;
  double product = 0;
  int babies = 0;
};
/// Takes about a tenth of a second, overwrites registers 0 to 2, and leaves `babies` 0.
Costs measure_costs(Engine& engine);

struct Choice {
  Bounds bounds;
  /// The expected seconds of testing spared, less those of P-1. It may be negative.
  double seconds_saved = 0;
};
/// With no bound given, those that save the most time. With one, the other gives both stages equal
/// time, as the best pairs about do.
Choice choose_bounds(Exponent p, const Request& request, const Costs& costs);

}  // namespace lehmer::pm1
