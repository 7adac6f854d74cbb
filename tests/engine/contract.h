#pragma once

#include "engine/engine.h"

namespace lehmer {

/// The largest prime that is not above `bound`.
Exponent prime_below(double bound);

/// Runs every operation on seeded random and edge values, against GMP. Needs two registers.
void expect_matches_gmp(Engine& engine);

/// The same for the operations that only P-1 uses. Needs three registers.
void expect_factoring_matches_gmp(Engine& engine);

/// Squares the value whose digits are all at their largest: the result is right, or is flagged.
void expect_extreme_input_exact_or_caught(Engine& engine);

}  // namespace lehmer
