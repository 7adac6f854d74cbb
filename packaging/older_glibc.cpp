// A static libstdc++ calls arc4random if the builder's glibc has it, as 2.36 does. Nothing else
// needs more than 2.34, so the linker is told to put this in its place.

#include <unistd.h>

#include <cstdint>
#include <cstdlib>

extern "C" std::uint32_t __wrap_arc4random() {
  std::uint32_t value = 0;
  if (getentropy(&value, sizeof value) != 0) {
    std::abort();  // As arc4random does.
  }
  return value;
}
