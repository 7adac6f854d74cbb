#pragma once

#include "engine/engine.h"

namespace lehmer {

/// Whether the engine's squaring, Lucas-Lehmer step, subtraction and product agree with GMP on
/// full-size random data. It overwrites registers 0 and 1.
///
/// A full-size square would take GMP seconds. So the engine computes (x + s)^2 - x^2 for a random x
/// and a short s, which takes GMP only linear time as 2 x s + s^2.
bool agrees_with_gmp(Engine& engine);

/// The same for the products that only P-1 uses. It overwrites registers 0 to 3.
bool factoring_agrees_with_gmp(Engine& engine);

}  // namespace lehmer
