#pragma once

#include <cstdint>
#include <vector>

#include "engine/backend.h"

namespace lehmer {

/// Below this exponent GMP is faster than any transform, and is used unless one is named.
inline constexpr Exponent kSmallestTransformed = 4096;

/// Whether the type's fields have roots of unity of this order, for a length with no prime factor
/// above 11. Floating point alone has lengths enough without that one.
bool has_roots(const Transform& transform);

/// The largest exponent that the transform is planned for. It follows from measured round-off, or
/// without floating point from the spread of random coefficients. Neither is a proof, so both are
/// watched at every product.
std::uint64_t max_exponent(const Transform& transform);

/// The smallest exponent whose carries die out within two words.
std::uint64_t min_exponent(const Transform& transform);

/// Whether the request is served by the exact engine.
bool wants_exact_engine(const EngineRequest& request);

/// The lengths that planners choose from, shortest first. A user may also name any other multiple
/// of 32 with no prime factor above 11, if the type has its roots.
std::vector<std::uint32_t> offered_lengths(TransformType type);

/// Those that suit the request, up to twice the shortest. A named length is the only one.
/// Throws Failure if a named length does not fit the exponent, or if nothing does.
std::vector<std::uint32_t> usable_lengths(const EngineRequest& request, TransformType type);

}  // namespace lehmer
