#include "app/gmp_memory.h"

#include <gmp.h>

#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "engine/failure.h"

namespace lehmer {
namespace {

void* reallocate(void* block, std::size_t /*old_bytes*/, std::size_t bytes) {
  // NOLINTNEXTLINE(cppcoreguidelines-no-malloc, cppcoreguidelines-owning-memory): GMP frees it.
  void* const resized = std::realloc(block, bytes);
  if (resized == nullptr) {
    std::ignore = std::fputs(
        "The computer is out of memory. Saved work is intact: free some, or test a smaller "
        "exponent.\n",
        stderr);
    std::_Exit(static_cast<int>(Exit::kNoUsableDevice));
  }
  return resized;
}

}  // namespace

void exit_cleanly_when_gmp_lacks_memory() {
  mp_set_memory_functions([](std::size_t bytes) { return reallocate(nullptr, 0, bytes); },
                          reallocate, nullptr);
}

}  // namespace lehmer
