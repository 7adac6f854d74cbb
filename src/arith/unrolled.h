#pragma once

#include <type_traits>
#include <utility>

// On vectors, a butterfly that is not inlined passes through memory and runs 3 times slower. On
// traced values inlining only costs build time, so a target asks for it with LEHMER_FORCE_INLINE.
#ifdef LEHMER_FORCE_INLINE
#define LEHMER_INLINE [[gnu::always_inline]] inline
#define LEHMER_INLINE_LAMBDA __attribute__((always_inline))
#else
#define LEHMER_INLINE inline
#define LEHMER_INLINE_LAMBDA
#endif

namespace lehmer::arith {

/// body(0) ... body(kCount - 1), each index a compile-time constant.
template <int kCount, class Body>
LEHMER_INLINE void unrolled(const Body& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) LEHMER_INLINE_LAMBDA {
    (body(std::integral_constant<int, kIndex>{}), ...);
  }(std::make_integer_sequence<int, kCount>{});
}

}  // namespace lehmer::arith
